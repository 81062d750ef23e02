from qanat.executors.reporting import Reporting
from qanat.model.progress import Report
from qanat.model.records import AttemptId

ATTEMPTS = [AttemptId("run", 1, task, 1) for task in range(96)]


def test_a_full_workers_reports_all_reach_the_store_in_four_short_turns():
    turns = []
    reporting = Reporting(lambda news: turns.append(news) or news)

    for now in range(8):
        reporting.turn(dict.fromkeys(ATTEMPTS, Report(None, now, None, "lines")))

    assert [len(news) for news in turns] == [24] * 8
    for four, lines in ((turns[:4], "lines"), (turns[4:], None)):
        written = {attempt: report.last_lines for news in four for attempt, report in news.items()}
        assert written == dict.fromkeys(ATTEMPTS, lines)


def test_a_report_is_offered_until_it_is_stored_and_then_no_more():
    turns = []
    reporting = Reporting(lambda news: turns.append(list(news)) or (news if len(turns) > 1 else ()))

    for _ in range(3):
        reporting.turn({ATTEMPTS[0]: Report(None, 1, None)})

    assert turns == [ATTEMPTS[:1], ATTEMPTS[:1], []]

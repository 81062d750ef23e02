"""A leader, or a command, that lacks the key to a workflow."""

from contextlib import contextmanager

from qanat.model.keys import Key, KeyPlaces
from qanat.service.workflows.shapes import Named
from qanat.service.workflows.stored import StoredWorkflows
from tests.control.workflows.theatre import HOUR, shell, step
from tests.support.stores import text_of_store

RIGHT, PLANTED = KeyPlaces(Key(b"k" * 32).text), "planted"
JOB = "source { FakeSource { schema { fields { %s = int } } } }\nsink { Console {} }"


@contextmanager
def keyless(store):
    store.database.key_places = KeyPlaces()
    yield
    store.database.key_places = RIGHT


def test_a_schedule_waits_for_the_key_and_is_not_switched_off(theatre, caplog):
    theatre.store.database.key_places = RIGHT
    theatre.apply(schedule="0 0 * * * ?")

    with keyless(theatre.store):
        theatre.lead()
        theatre.skip(HOUR)
        theatre.skip(1)
        assert (theatre.runs(), caplog.text.count("schedules wait")) == ([], 1)
    theatre.skip(1)

    assert len(theatre.runs()) == 1


def test_every_type_of_step_is_listed_without_the_key_and_shows_nothing_that_it_runs(theatre):
    theatre.store.database.key_places = RIGHT
    request = {"url": f"http://h/{PLANTED}", "http_body": PLANTED, "http_headers": {"a": PLANTED}}
    steps = [
        shell("shell", command=PLANTED, input_params={"a": PLANTED}, output_params={"b": PLANTED}),
        step("python", "Python", definition=PLANTED),
        step("sql", "Sql", datasource_name="d", sql=PLANTED, pre_statements=[PLANTED], post_statements=[PLANTED]),
        step("http", "Http", **request, http_params={"a": PLANTED}),
        step("job", "SeaTunnel", config=JOB % PLANTED, variables={"a": PLANTED}),
        step("sub", "SubWorkflow", workflow_name="other"),
        step("switch", "Switch", condition=[{"task": "shell"}]),
    ]
    theatre.apply(*steps, param={"a": PLANTED})
    run = theatre.enter(parameters={"a": PLANTED})

    with keyless(theatre.store):
        looking = StoredWorkflows(theatre.store)
        assert len(looking.details(Named("w"))["steps"]) == len(looking.report(run)["steps"]) == len(steps)
        assert looking.report(run)["parameters"] == {"a": "******"}

    assert looking.report(run)["parameters"] == {"a": PLANTED}
    assert PLANTED not in text_of_store(theatre.store.database)

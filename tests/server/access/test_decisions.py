import pytest

from qanat.server.access.browsers import HostRule, is_cross_site
from qanat.server.access.throttle import FREE_GUESSES, SECONDS_A_GUESS, Throttle

BROWSER = {"user-agent": "Mozilla/5.0 (X11; Linux x86_64)"}


@pytest.mark.parametrize(
    ("host", "is_refused"),
    [
        *(
            (host, False)
            for host in ("127.0.0.1:8080", "[::1]:8080", "LOCALHOST", "localhost.:1", "box", "a.corp.test")
        ),
        *(
            (host, True)
            for host in ("page.test", "localhost.page.test", "127.0.0.1.page.test", "corp.test", "", "a@box")
        ),
    ],
)
def test_a_server_on_loopback_answers_only_to_addresses_and_its_own_names(host, is_refused):
    rule = HostRule(["box"], ["*.corp.test"], is_on_loopback=True)

    assert [rule.refuses({"host": host}, is_guarded) for is_guarded in (False, True)] == [is_refused] * 2


def test_beyond_loopback_any_name_is_taken_unless_it_would_let_a_page_in_or_names_are_listed():
    unlisted, listed = (HostRule([], names, is_on_loopback=False) for names in ([], ["qanat.test"]))
    script = {"host": "page.test"}

    assert not unlisted.refuses(script, is_guarded=False)
    assert not unlisted.refuses(script | BROWSER, is_guarded=True)
    assert unlisted.refuses(script | BROWSER, is_guarded=False)
    assert unlisted.refuses(script | {"origin": "http://page.test"}, is_guarded=False)
    assert listed.refuses(script, is_guarded=True)


@pytest.mark.parametrize(
    ("method", "headers", "expected"),
    [
        ("POST", {}, False),
        ("POST", {"origin": "http://box:8080"}, False),
        ("POST", {"origin": "https://proxy.test", "sec-fetch-site": "same-origin"}, False),
        ("POST", {"origin": "http://box:9090"}, True),
        ("POST", {"origin": "null"}, True),
        ("GET", {"origin": "http://page.test"}, True),
        ("DELETE", {"sec-fetch-site": "same-site"}, True),
        ("GET", {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, False),
        ("GET", {"sec-fetch-site": "cross-site", "sec-fetch-dest": "script"}, True),
        ("GET", {"sec-fetch-site": "cross-site", "sec-fetch-dest": "iframe"}, True),
    ],
)
def test_another_site_may_only_link_here(method, headers, expected):
    assert is_cross_site(method, {"host": "box:8080"} | headers) is expected


@pytest.mark.parametrize(
    ("one", "same", "other"),
    [
        ("192.0.2.1", "::ffff:192.0.2.1", "192.0.2.2"),
        ("2001:db8::1", "2001:db8::2", "2001:db8:0:1::1"),
        ("127.0.0.1", "127.9.9.9", "192.0.2.1"),
    ],
)
def test_a_machine_has_a_few_guesses_and_then_one_now_and_then(one, same, other):
    throttle, made = Throttle(), 0

    for now in range(10 * SECONDS_A_GUESS):
        while not throttle.wait_seconds(origin := (one, same)[made % 2], now):
            made += throttle.count(origin, f"guess {made}", now)

    assert made == FREE_GUESSES + 9
    assert throttle.wait_seconds(other, 0) == 0

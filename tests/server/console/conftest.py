import pytest

from tests.support.browser import Console, chromium


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, its thread can run no other event loop."""
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """`visit(api)` is a browser on that server. Afterwards no script may have failed, nor any request have left."""
    consoles = []

    def open_console(api, **context):
        consoles.append(Console(browser, api.url, **context))
        return consoles[-1]

    yield open_console
    for console in consoles:
        console.close()
    assert [fault for console in consoles for fault in console.faults] == []

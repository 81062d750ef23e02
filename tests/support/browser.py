"""Debian's Chromium, driven by Playwright, on a console."""

import os
import shutil
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 780}
_DEADLINE_MS = 60_000
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    """Names that end in .test lead to loopback, and no others lead anywhere."""
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not installed")
    expect.set_options(timeout=_DEADLINE_MS)
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program, args=_FLAGS)) as it,
    ):
        yield it


class Console:
    """One person's browser. `faults` gathers script errors, breaches of the policy and requests to other places."""

    def __init__(self, browser, url, viewport=DESKTOP, **context):
        self.url = url
        self.faults = []
        self.context = browser.new_context(viewport=viewport, **context)
        self.context.set_default_timeout(_DEADLINE_MS)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(f"script error: {error}"))
        self.page.on("dialog", lambda dialog: (self.faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        self.page.on("console", self._hear)
        self.page.on("request", self._watch)

    def _hear(self, message):
        # Chromium also logs each page that is rightly refused.
        is_refusal = "Failed to load resource" in message.text and "/static/" not in message.location["url"]
        if message.type == "error" and not is_refusal:
            self.faults.append(f"logged: {message.text}")

    def _watch(self, request):
        if urlsplit(request.url).netloc != urlsplit(self.url).netloc:
            self.faults.append(f"outside request: {request.url}")

    def open(self, path="/"):
        self.page.goto(self.url + path)
        return self.page

    def log_in(self, token):
        self.open("/ui/login").get_by_label("token").last.fill(token)
        self.page.get_by_role("button", name="Log in").click()
        expect(self.page.get_by_role("button", name="Log out")).to_be_visible()

    def overflows(self):
        """Whether the page is wider than its window."""
        return self.page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")

    def close(self):
        self.context.close()

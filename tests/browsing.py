"""A real server on loopback, and real Chromium to visit it."""

import shutil
import threading
import time
from contextlib import contextmanager

import pytest

from sketchtex_rt.web.server import listen, new_server

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


@contextmanager
def serving(app):
    """Yields the address, with no slash at its end."""
    listener, server = listen("127.0.0.1", 0, None), new_server(app)
    thread = threading.Thread(target=server.run, args=([listener.socket],))
    thread.start()
    try:
        while not server.started:
            assert thread.is_alive(), "the server did not start"
            time.sleep(0.01)
        yield listener.url.rstrip("/")
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@contextmanager
def visiting(browser, url, **options):
    """Yields a page. A script error, or an attempt to load from elsewhere, fails the test."""
    faults = []
    with browser.new_context(**(DESKTOP | options)) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(url)
        yield page
    assert not faults

import shutil
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from reviewed import Reviewed

expect.set_options(timeout=30_000)


@pytest.fixture
def work(home):
    work = Reviewed.start(home / "work")
    work.prompt("Tidy the modules")
    return work


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """For one module at a time, since Playwright runs an event loop that other tests would meet."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        env = {"HOME": str(tmp_path_factory.mktemp("browser"))}
        browser = playwright.chromium.launch(executable_path=chromium, env=env)
        yield browser
        browser.close()


@pytest.fixture
def serve():
    """Starts `git guard ARGUMENTS`, and returns the process with its `address`."""
    started = []

    def start(folder, *arguments):
        argv = [sys.executable, "-m", "git_guard", *(arguments or ("review", "--no-browser"))]
        process = subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        started.append(process)
        process.address = process.stdout.readline().strip()
        assert process.address.startswith("http://127.0.0.1:"), process.communicate()
        return process

    yield start
    for process in started:
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]


@pytest.fixture
def opened(browser, serve, work):
    """Opens the page of `work`. No script may fail, break the policy, or ask another server for anything."""
    contexts, faults = [], []

    def open_page(*arguments, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1200, "height": 700}, **options}))
        page = contexts[-1].new_page()
        page.server = serve(work.path, *arguments)
        origin = page.server.address.partition("?")[0]
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
        page.goto(page.server.address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults

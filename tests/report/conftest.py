"""A real browser whose every page must stay offline and free of errors."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from raftlab.cli import main


@pytest.fixture(scope="module")  # Playwright's event loop must be gone before other tests run
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    opened, requests, errors = [], [], []
    context.on("request", lambda request: requests.append(request.url))
    context.on("console", lambda message: errors.append(message.text))
    context.on("weberror", lambda error: errors.append(error.error.stack))

    def open_page(report: Path):
        page = context.new_page()
        opened.append(report.resolve().as_uri())
        page.goto(opened[-1])
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    context.close()
    assert errors == []
    assert requests == opened


@pytest.fixture(scope="session")
def raftlab():
    """Runs a command, and returns its exit code."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return ending.value.code

    return run


@pytest.fixture(scope="session")
def double_election(raftlab, tmp_path_factory):
    store = tmp_path_factory.mktemp("election")
    search = ("--scenario", "election", "--bug", "lost-vote", "--property", "election-safety")
    assert raftlab("explore", *search, "--store", store) == 1
    return (store / "latest").resolve()


@pytest.fixture(scope="session")
def passing(raftlab, tmp_path_factory):
    store = tmp_path_factory.mktemp("passing")
    choices = ("--nemesis", "partition,loss", "--nodes", 3, "--concurrency", 8, "--seed", 1)
    assert raftlab("run", *choices, "--runs", 2, "--jobs", 1, "--store", store) == 0
    return (store / "latest").resolve()

"""A pytest plugin that records each test in the journal, and leaves out those already there."""

import importlib
from collections.abc import Generator

import pytest
from journal import FAILED, PASSED, SKIPPED, Journal

journal = Journal()
reports: list[pytest.TestReport] = []
left = 0


def is_device_usable() -> bool:
    jagged = importlib.import_module("jagged")
    try:
        jagged.to_dense(jagged.from_list([[1]]))
        jagged.check()
    except Exception:
        return False
    return True


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed and report.nodeid not in journal.outcomes():
        journal.finish(report.nodeid, FAILED, error=report.longreprtext)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    global left
    done = journal.outcomes()
    items[:] = [item for item in items if item.nodeid not in done]
    left = len(items)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    reports.append(report)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    global left
    journal.start(item.nodeid, left)
    left -= 1
    reports.clear()
    result = yield
    if errors := [report.longreprtext for report in reports if report.failed]:
        journal.finish(item.nodeid, FAILED, error="\n".join(errors))
        if not is_device_usable():
            item.session.shouldstop = "the GPU needs a new process"
    else:
        journal.finish(item.nodeid, SKIPPED if any(each.skipped for each in reports) else PASSED)
    return result


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    """The journal has the failures, so the status says only whether the end was reached."""
    if exitstatus in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
        session.exitstatus = pytest.ExitCode.OK

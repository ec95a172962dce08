"""The pytest plugin. Every test suite loads this, so the lab is imported only on first use."""

import inspect
import os
import shlex
from collections.abc import Generator
from functools import partial
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from raftlab.testing import Simulation

FIXTURE = "simulation"
DEFAULT_SEEDS = 100

_SIMULATION: "pytest.StashKey[Simulation]" = pytest.StashKey()
_ACCOUNT = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("raftlab", "tests that use raftlab's `simulation` fixture")
    group.addoption("--raftlab-seed", type=int, metavar="N", help="Run only this seed.")
    group.addoption(
        "--raftlab-seeds",
        type=int,
        metavar="COUNT",
        help="Run so many seeds in each test, from --raftlab-seed or else from 0.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"seeds(count): how often a `{FIXTURE}` test runs; {DEFAULT_SEEDS} by default"
    )
    count = config.getoption("raftlab_seeds")
    if count is not None and count < 1:
        raise pytest.UsageError("--raftlab-seeds must be 1 or more")


@pytest.fixture(name=FIXTURE)
def simulation_fixture(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> "Simulation":
    """Makes the test run once for each seed, with `.seed`, `.experiment()` and `.attack()`."""
    from raftlab.testing import Simulation

    simulation = Simulation(tmp_path_factory.getbasetemp() / "raftlab")
    request.node.stash[_SIMULATION] = simulation
    return simulation


def _seeds(item: pytest.Item) -> range:
    first, count = item.config.getoption("raftlab_seed"), item.config.getoption("raftlab_seeds")
    if count is None:
        match item.get_closest_marker("seeds"):
            case _ if first is not None:
                count = 1
            case None:
                count = DEFAULT_SEEDS
            case pytest.Mark(args=(int(count),)) if count > 0:
                pass
            case _:
                pytest.fail("write @pytest.mark.seeds(COUNT), with 1 or more", pytrace=False)
    return range(first or 0, (first or 0) + count)


def _place(item: pytest.Item) -> str:
    file = os.path.relpath(item.path, item.config.invocation_params.dir)
    return shlex.quote(f"{file}::{item.nodeid.partition('::')[2]}")


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    __tracebackhide__ = True
    if _SIMULATION not in pyfuncitem.stash:
        return (yield)
    simulation, test = pyfuncitem.stash[_SIMULATION], pyfuncitem.obj
    if inspect.iscoroutinefunction(test):
        pytest.fail(f"`{FIXTURE}` keeps its own time, so its tests are not async", pytrace=False)

    def over_seeds(**fixtures: object) -> None:
        __tracebackhide__ = True
        for seed in _seeds(pyfuncitem):
            try:
                simulation.try_seed(seed, partial(test, **fixtures))
            except (Exception, pytest.fail.Exception):
                repeat = f"Repeat it: pytest {_place(pyfuncitem)} --raftlab-seed={seed}"
                pyfuncitem.stash[_ACCOUNT] = f"{simulation.account()}\n{repeat}"
                raise
        simulation.demand_evidence()

    pyfuncitem.obj = over_seeds
    try:
        return (yield)
    finally:
        pyfuncitem.obj = test


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" and _ACCOUNT in item.stash:
        report.sections.append(("raftlab", item.stash[_ACCOUNT]))
    return report

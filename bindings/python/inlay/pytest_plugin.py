"""The fixtures `inlay_server` and `inlay_session_server`. pytest finds them by an entry point."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any

import pytest

from .errors import Error
from .server import Server

_SHOWN_COMMANDS = 100


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "inlay(*directives, **settings): the arguments of this test's inlay_server"
    )


@pytest.fixture(scope="session")
def inlay_session_server() -> Iterator[Server]:
    """One server for the whole run, or for each xdist worker: for an app that reads its URL once."""
    with Server() as server:
        yield server


@pytest.fixture
def inlay_server(request: pytest.FixtureRequest) -> Iterator[Server]:
    """A new server for this test. If the test uses inlay_session_server, it is that one, reset."""
    # The closest marker comes last, so that it overrides those of its class and module.
    markers = list(request.node.iter_markers("inlay"))[::-1]
    if "inlay_session_server" not in request.fixturenames:
        directives = [line for marker in markers for line in marker.args]
        settings = {name: value for marker in markers for name, value in marker.kwargs.items()}
        with Server(*directives, **settings) as server:
            yield server
        return

    if markers:
        pytest.fail("the inlay marker cannot configure inlay_session_server", pytrace=False)
    server = request.getfixturevalue("inlay_session_server")
    server.reset()
    yield server
    server.reset()


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]  # Debian's pluggy has no types.
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """Shows the server's latest commands under a test that has failed."""
    report = (yield).get_result()
    server = getattr(item, "funcargs", {}).get("inlay_server")
    if report.failed and report.when == "call" and isinstance(server, Server):
        with suppress(Error):  # The test may have closed the server.
            lines = map(str, server.command_log()[-_SHOWN_COMMANDS:])
            report.sections.append(("Inlay's command log", "\n".join(lines)))

import pytest


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_each_test_finds_its_server_clean(pytester, options):
    if options:
        pytest.importorskip("xdist")
    pytester.makepyfile("""
        import pytest

        def use(server):
            assert server.call("INCR", "n") == 1
            server.add_fault(error="ERR left behind")
            server.begin_outage()

        @pytest.mark.parametrize("round", range(4))
        def test_own(inlay_server, round):
            use(inlay_server)

        @pytest.fixture(scope="session")
        def url(inlay_session_server):
            return inlay_session_server.url

        @pytest.mark.parametrize("round", range(4))
        def test_shared(url, inlay_server, round):
            assert inlay_server.url == url
            use(inlay_server)
    """)
    pytester.runpytest_subprocess(*options, timeout=120).assert_outcomes(passed=8)


def test_the_closest_marker_wins(pytester):
    pytester.makepyfile("""
        import pytest

        pytestmark = pytest.mark.inlay("maxmemory 1mb", databases=2)

        @pytest.mark.inlay(databases=3)
        def test_settings(inlay_server):
            assert inlay_server.call("CONFIG", "GET", "databases")[1] == b"3"
            assert inlay_server.call("CONFIG", "GET", "maxmemory")[1] == b"1048576"

        def test_shared(inlay_session_server, inlay_server):
            pass
    """)
    result = pytester.runpytest("--strict-markers")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*cannot configure inlay_session_server*"])


def test_a_failure_shows_the_command_log(pytester):
    pytester.makepyfile("""
        def test_open(inlay_server):
            assert inlay_server.call("INCR", "visits") == 2

        def test_closed(inlay_server):
            inlay_server.close()
            assert False
    """)
    result = pytester.runpytest()
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*Inlay's command log*", "*'INCR' 'visits' -> 1"])

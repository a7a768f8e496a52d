package inlay.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import inlay.Server;
import inlay.junit.InlayExtension;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs the static classes below as suites of their own. */
class ExtensionTest {
  static class Fresh {
    @RegisterExtension
    static final InlayExtension INLAY = InlayExtension.withDirectives("maxmemory 1000000000");

    static final List<Server> SEEN = new ArrayList<>();

    @BeforeEach
    void setUp(Server server) {
      SEEN.add(server);
    }

    @RepeatedTest(2)
    void counts(Server server) {
      assertSame(SEEN.get(SEEN.size() - 1), server);
      assertEquals(1, server.call("INCR", "n").asLong());
      assertEquals("1000000000", server.call("CONFIG", "GET", "maxmemory").asStrings().get(1));
    }
  }

  static class Shared {
    static final Server SERVER = Server.start();
    @RegisterExtension static final InlayExtension INLAY = InlayExtension.sharing(SERVER);

    @RepeatedTest(2)
    void counts(Server server) {
      assertSame(SERVER, server);
      assertEquals(1, server.call("INCR", "n").asLong());
    }
  }

  @ExtendWith(InlayExtension.class)
  static class Failing {
    @Test
    void fails(Server server) {
      assertEquals(2, server.call("INCR", "n").asLong());
    }
  }

  private static TestExecutionSummary run(Class<?> suite) {
    var listener = new SummaryGeneratingListener();
    var request = LauncherDiscoveryRequestBuilder.request().selectors(selectClass(suite)).build();
    LauncherFactory.create().execute(request, listener);
    return listener.getSummary();
  }

  @Test
  void eachTestGetsANewServerThatIsThenClosed() {
    assertEquals(2, run(Fresh.class).getTestsSucceededCount());
    for (Server server : Fresh.SEEN) assertThrows(IllegalStateException.class, server::now);
  }

  @Test
  void aSharedServerIsResetAndStaysOpen() {
    assertEquals(2, run(Shared.class).getTestsSucceededCount());
    try (Server server = Shared.SERVER) {
      assertEquals(1, server.call("GET", "n").asLong());
    }
  }

  @Test
  void aFailureShowsTheCommands() {
    Throwable failure = run(Failing.class).getFailures().get(0).getException();
    assertTrue(failure.getSuppressed()[0].getMessage().endsWith("INCR n -> 1"));
  }
}

package inlay.junit;

import inlay.InlayException;
import inlay.LoggedCommand;
import inlay.Server;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives each test a clean {@link Server}, as a parameter of the test and of its {@code BeforeEach}
 * and {@code AfterEach} methods. A test that fails gets the latest commands added to its failure.
 */
public final class InlayExtension
    implements BeforeEachCallback,
        AfterTestExecutionCallback,
        AfterEachCallback,
        ParameterResolver {
  private static final int COMMANDS_SHOWN = 50;

  private static final class CommandLog extends Exception {
    private static final long serialVersionUID = 1;

    CommandLog(List<String> lines) {
      super("the server's latest commands:\n" + String.join("\n", lines), null, false, false);
    }
  }

  private final Supplier<Server> source;
  private final boolean owned;

  /** A new server for each test. */
  public InlayExtension() {
    this(Server::start, true);
  }

  private InlayExtension(Supplier<Server> source, boolean owned) {
    this.source = source;
    this.owned = owned;
  }

  /** A new server for each test, started with these lines of redis.conf. */
  public static InlayExtension withDirectives(String... directives) {
    String[] lines = directives.clone();
    return new InlayExtension(() -> Server.start(lines), true);
  }

  /** The caller's server, for a port that must outlive a test. It is reset before each test. */
  public static InlayExtension sharing(Server server) {
    Objects.requireNonNull(server);
    return new InlayExtension(() -> server, false);
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    Server server = source.get();
    store(context).put(Server.class, new Slot(server));
    if (!owned) server.reset();
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    return parameter.getParameter().getType() == Server.class;
  }

  @Override
  public Server resolveParameter(ParameterContext parameter, ExtensionContext context) {
    if (!owned) return source.get();
    Slot slot = slot(context);
    if (slot != null) return slot.server;
    throw new ParameterResolutionException(
        "each test has its own Server, so a constructor or a BeforeAll method cannot take one;"
            + " see InlayExtension.sharing");
  }

  @Override
  public void afterTestExecution(ExtensionContext context) {
    context.getExecutionException().ifPresent(failure -> addLog(failure, slot(context).server));
  }

  @Override
  public void afterEach(ExtensionContext context) {
    Slot slot = slot(context);
    if (owned && slot != null) slot.server.close();
  }

  private static void addLog(Throwable failure, Server server) {
    try {
      List<String> lines = server.commandLog().stream().map(LoggedCommand::toString).toList();
      if (lines.isEmpty()) return;
      int first = Math.max(0, lines.size() - COMMANDS_SHOWN);
      failure.addSuppressed(new CommandLog(lines.subList(first, lines.size())));
    } catch (InlayException | IllegalStateException | IllegalArgumentException noLog) {
      // The test has stopped the server, or turned its controls off.
    }
  }

  private Slot slot(ExtensionContext context) {
    return store(context).get(Server.class, Slot.class);
  }

  private ExtensionContext.Store store(ExtensionContext context) {
    return context.getStore(ExtensionContext.Namespace.create(this));
  }

  // From JUnit 5.13 on, a store closes what is AutoCloseable, which a shared server must escape.
  private record Slot(Server server) {}
}

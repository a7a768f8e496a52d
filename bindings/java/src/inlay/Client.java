package inlay;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;

/**
 * One connection. Any thread may use it, and it runs one call at a time. Interrupting a thread that
 * waits in a call throws {@link java.util.concurrent.CancellationException} there.
 */
public final class Client implements AutoCloseable {
  private static final Cleaner CLEANER = Cleaner.create();

  private final long handle;
  private final Cleaner.Cleanable cleanable;
  // Null for a remote server.
  private final Server server;
  private volatile boolean closed;

  Client(long handle, Server server, LongConsumer free) {
    this.handle = handle;
    this.server = server;
    this.cleanable = CLEANER.register(this, () -> free.accept(handle));
  }

  /** Connects to Inlay, Redis or Valkey at {@code redis://host:port} or {@code unix:///path}. */
  public static Client connect(String url) {
    return new Client(Library.make(List.of("connect", url)), null, Library::free);
  }

  /**
   * Runs a command, whose arguments are strings, numbers and byte arrays.
   *
   * @throws ReplyException if the server answers with an error
   */
  public Reply call(String command, Object... args) {
    var request = new ArrayList<Object>(List.of("call", command));
    Collections.addAll(request, args);
    return request(request).orThrow();
  }

  /** The next message of a subscription, if one comes within {@code timeout} of real time. */
  public Optional<Reply> receive(Duration timeout) {
    Reply message = request(List.of("receive", TestControls.millis(timeout)));
    return message.isNil() ? Optional.empty() : Optional.of(message);
  }

  /** A call that waits on another thread throws {@link ConnectionException}. */
  @Override
  public void close() {
    closed = true;
    cleanable.clean();
  }

  private Reply request(List<?> args) {
    requireOpen();
    try {
      return Library.await(handle, args, () -> closed);
    } catch (IllegalArgumentException perhapsStale) {
      requireOpen();
      throw perhapsStale;
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  private void requireOpen() {
    if (server != null) server.requireOpen();
    if (closed) throw new IllegalStateException("the client is closed");
  }
}

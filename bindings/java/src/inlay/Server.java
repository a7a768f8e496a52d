package inlay;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLContext;

/**
 * A Redis-compatible server inside this JVM. It serves until {@link #close}, or until the JVM ends.
 * Any thread may use it.
 */
public final class Server extends TestControls implements AutoCloseable {
  private record Connection(Client client, int generation) {}

  private final long handle;
  private final int port;
  private final String url;
  private final Set<Long> clients = ConcurrentHashMap.newKeySet();
  private final ThreadLocal<Connection> own = new ThreadLocal<>();
  // Rises when the server may have dropped its clients.
  private final AtomicInteger generation = new AtomicInteger();
  private volatile boolean closed;

  private Server(long handle) {
    this.handle = handle;
    this.port = (int) Library.invoke(handle, List.of("port")).asLong();
    this.url = Library.invoke(handle, List.of("url")).asString();
  }

  /** Starts a server on a free port of 127.0.0.1, with no files and with its test controls on. */
  public static Server start() {
    return start(new String[0]);
  }

  /**
   * The same, but for what the directives say.
   *
   * @param directives lines of redis.conf, such as {@code "maxmemory 64mb"}
   * @throws StartException if it cannot start
   */
  public static Server start(String... directives) {
    var request = new ArrayList<>(List.of("start", "directive", "enable-test-commands yes"));
    for (String line : directives) request.addAll(List.of("directive", line));
    return new Server(Library.make(request));
  }

  /** Zero if it does not listen on TCP. */
  public int port() {
    return port;
  }

  /** An address for any Redis client. It holds no password. */
  public String url() {
    return url;
  }

  /** Zero if it does not serve TLS. */
  public int tlsPort() {
    return Integer.parseInt(setting("tls-port"));
  }

  /** A client's trust and identity, for a server with {@code "tls-test-certificates yes"}. */
  public SSLContext sslContext() {
    if (!setting("tls-test-certificates").equals("yes")) {
      throw new IllegalStateException("the server was started without tls-test-certificates");
    }
    return TestCertificates.context(
        setting("tls-ca-cert-file"),
        setting("tls-client-cert-file"),
        setting("tls-client-key-file"));
  }

  /** A connection of the caller's own, with no socket. */
  public Client connect() {
    requireOpen();
    try {
      long client = Library.invoke(handle, List.of("connect")).asLong();
      clients.add(client);
      return new Client(client, this, this::disconnect);
    } catch (IllegalArgumentException perhapsStale) {
      requireOpen();
      throw perhapsStale;
    }
  }

  /**
   * As {@link Client#call}, on a connection that the calling thread has to itself. The connection
   * is made again after it is lost, and after a reset or an outage.
   */
  public Reply call(String command, Object... args) {
    Connection connection = own.get();
    int current = generation.get();
    if (connection == null || connection.generation != current) {
      if (connection != null) connection.client.close();
      connection = new Connection(connect(), current);
      own.set(connection);
    }
    try {
      return connection.client.call(command, args);
    } catch (ConnectionException lost) {
      own.remove();
      connection.client.close();
      throw lost;
    }
  }

  /**
   * Stops the server. Calls that are blocked throw {@link ConnectionException}, and later ones
   * {@link IllegalStateException}. Closing it again does nothing.
   *
   * @throws SaveException if it has a folder, and could not save its data there
   */
  @Override
  public synchronized void close() {
    if (closed) return;
    closed = true;
    own.remove();
    try {
      Library.invoke(handle, List.of("close"));
    } finally {
      clients.forEach(this::disconnect);
      Library.free(handle);
    }
  }

  // On a new connection, which faults and outages leave alone.
  @Override
  Reply send(Object... args) {
    try (Client client = connect()) {
      return client.call("INLAY", args);
    }
  }

  @Override
  void clientsDropped() {
    generation.incrementAndGet();
  }

  void requireOpen() {
    if (closed) throw new IllegalStateException("the server is closed");
  }

  private String setting(String name) {
    try (Client client = connect()) {
      return client.call("CONFIG", "GET", name).asStrings().get(1);
    }
  }

  private void disconnect(long client) {
    clients.remove(client);
    Library.free(client);
  }
}

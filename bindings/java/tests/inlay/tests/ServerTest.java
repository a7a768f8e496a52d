package inlay.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import inlay.Client;
import inlay.ConnectionException;
import inlay.Reply;
import inlay.ReplyException;
import inlay.Server;
import inlay.StartException;
import inlay.junit.InlayExtension;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import javax.net.SocketFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(InlayExtension.class)
class ServerTest {
  static <T> Future<T> inBackground(Callable<T> work) {
    var task = new FutureTask<>(work);
    new Thread(task).start();
    return task;
  }

  static Throwable failureOf(Future<?> task) {
    return assertThrows(ExecutionException.class, task::get).getCause();
  }

  @Test
  void repliesAreReadAsJavaValues(Server server) {
    assertEquals("redis://127.0.0.1:" + server.port(), server.url());
    assertEquals("OK", server.call("SET", "kéy", "välue\r\n😀").asString());
    assertEquals(
        Arrays.asList("välue\r\n😀", null), server.call("MGET", "kéy", "missing").asStrings());
    assertEquals(Long.MAX_VALUE, server.call("INCRBY", "n", Long.MAX_VALUE).asLong());
    assertEquals(1.5, server.call("INCRBYFLOAT", "f", 1.5).asDouble());
    var refusal = assertThrows(ReplyException.class, () -> server.call("LPUSH", "n", "x"));
    assertTrue(refusal.getMessage().startsWith("WRONGTYPE"));
  }

  @Test
  void resp3RepliesKeepTheirTypes(Server server) {
    assertEquals(3, server.call("HELLO", 3).asMap().get("proto").asLong());
    server.call("ZADD", "z", Double.NEGATIVE_INFINITY, "low");
    Reply score = server.call("ZSCORE", "z", "low");
    assertEquals(Reply.Type.DOUBLE, score.type());
    assertEquals(Double.NEGATIVE_INFINITY, score.asDouble());
    assertEquals(1, server.call("EVAL", "redis.setresp(3) return true", 0).asLong());
  }

  @Test
  void bytesPassUnchanged(Server server) {
    byte[] bytes = new byte[1 << 20];
    for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) i;
    server.call("SET", "k", bytes);
    assertArrayEquals(bytes, server.call("GET", "k").asBytes());
  }

  @Test
  void eachThreadHasItsOwnConnection(Server server) throws Exception {
    server.call("MULTI");
    List<Future<Long>> counts =
        Stream.generate(() -> inBackground(() -> server.call("INCR", "n").asLong()))
            .limit(8)
            .toList();
    long sum = 0;
    for (Future<Long> count : counts) sum += count.get();
    assertEquals(36, sum);
    assertEquals(List.of(), server.call("EXEC").asList());
  }

  @Test
  void aClientReceivesMessages(Server server) {
    try (Client client = Client.connect(server.url())) {
      client.call("SUBSCRIBE", "news");
      assertEquals(Optional.empty(), client.receive(Duration.ZERO));
      server.call("PUBLISH", "news", "hello");
      Reply message = client.receive(Duration.ofMinutes(1)).orElseThrow();
      assertEquals(List.of("message", "news", "hello"), message.asStrings());
    }
  }

  @Test
  void anInterruptEndsAWaitAndTakesNothing(Server server) {
    var pop = new FutureTask<>(() -> server.call("BLPOP", "jobs", 0));
    var thread = new Thread(pop);
    thread.start();
    server.waitForBlocked(1);
    thread.interrupt();
    assertInstanceOf(CancellationException.class, failureOf(pop));
    server.call("RPUSH", "jobs", "a");
    assertEquals(1, server.call("LLEN", "jobs").asLong());
  }

  @Test
  void closingEndsBlockedCallsAndRefusesLaterOnes(Server server) {
    Client closed = server.connect();
    Client open = server.connect();
    Future<Reply> first = inBackground(() -> closed.call("BLPOP", "jobs", 0));
    Future<Reply> second = inBackground(() -> server.call("BLPOP", "jobs", 0));
    server.waitForBlocked(2);
    closed.close();
    assertInstanceOf(ConnectionException.class, failureOf(first));
    assertThrows(IllegalStateException.class, () -> closed.call("PING"));
    server.close();
    assertInstanceOf(ConnectionException.class, failureOf(second));
    assertThrows(IllegalStateException.class, () -> server.call("PING"));
    assertThrows(IllegalStateException.class, () -> open.call("PING"));
    assertThrows(IllegalStateException.class, server::freeze);
  }

  @Test
  void dataIsKeptInAFolder(@TempDir Path folder) {
    try (Server first = Server.start("dir " + folder)) {
      first.call("SET", "k", "v");
    }
    try (Server second = Server.start("dir " + folder)) {
      assertEquals("v", second.call("GET", "k").asString());
    }
  }

  @Test
  void aClientConnectsOverTls() throws IOException {
    try (Server server = Server.start("tls-test-certificates yes")) {
      SocketFactory sockets = server.sslContext().getSocketFactory();
      try (Socket socket = sockets.createSocket("127.0.0.1", server.tlsPort())) {
        socket.getOutputStream().write("PING\r\n".getBytes(UTF_8));
        assertEquals("+PONG", new String(socket.getInputStream().readNBytes(5), UTF_8));
      }
    }
  }

  @Test
  void misuseThrows(Server server) {
    assertThrows(IllegalStateException.class, server::sslContext);
    assertThrows(StartException.class, () -> Server.start("no-such-directive 1"));
    assertThrows(StartException.class, () -> Server.start("port " + server.port()));
    assertThrows(IllegalArgumentException.class, () -> Client.connect("nonsense"));
    assertThrows(IllegalArgumentException.class, () -> server.call("SET", "k", List.of()));
    assertThrows(NullPointerException.class, () -> server.call("SET", "k", null));
    assertThrows(NullPointerException.class, () -> server.call(null));
    assertThrows(IllegalStateException.class, () -> server.call("PING").asLong());
    assertThrows(IllegalStateException.class, () -> server.call("PING").asList());
    assertThrows(IllegalStateException.class, () -> server.call("GET", "k").asDouble());
    assertThrows(IllegalStateException.class, () -> server.call("GET", "k").asLong());
    assertThrows(IllegalStateException.class, () -> server.call("TIME").asString());
  }
}

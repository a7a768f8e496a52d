package inlay.tests;

import static inlay.tests.ServerTest.failureOf;
import static inlay.tests.ServerTest.inBackground;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import inlay.ActiveFault;
import inlay.Client;
import inlay.ConnectionException;
import inlay.Fault;
import inlay.LoggedCommand;
import inlay.Reply;
import inlay.ReplyException;
import inlay.Server;
import inlay.WaitTimeoutException;
import inlay.junit.InlayExtension;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(InlayExtension.class)
class ControlsTest {
  private static final Duration LONG = Duration.ofMinutes(10);

  @Test
  void theClockFollowsTheServer(Server server) {
    server.freeze();
    server.setTime(Instant.parse("2030-01-01T00:00:00Z"));
    server.advance(Duration.ofMinutes(5));
    assertEquals(LocalTime.of(2, 5), LocalTime.now(server.clock().withZone(ZoneOffset.ofHours(2))));
    Instant frozen = server.now();
    server.resume();
    while (!server.now().isAfter(frozen)) Thread.onSpinWait();
  }

  @Test
  void aFaultIsFilteredCountedAndRemoved(Server server) {
    ActiveFault fault = server.addFault(Fault.error("OOM no").command("@write").key("a*").after(1));
    ActiveFault other = server.addFault(Fault.disconnect().client("nobody"));
    server.call("INCR", "a");
    server.call("INCR", "b");
    server.call("GET", "a");
    assertThrows(ReplyException.class, () -> server.call("INCR", "a"));
    assertTrue(fault.remove());
    assertFalse(fault.remove());
    assertEquals(1, fault.hits());
    assertEquals(List.of(other.id()), server.faults().stream().map(ActiveFault::id).toList());
    server.clearFaults();
    assertEquals(List.of(), server.faults());
  }

  @Test
  void theSameSeedHitsTheSameInnerCalls(Server server) {
    String script = "local t = {} for i = 1, 64 do t[i] = redis.pcall('PING') end return t";
    Fault fault = Fault.error("ERR inner").inScript().probability(0.5).seed(7);
    server.addFault(fault);
    String first = server.call("EVAL", script, 0).toString();
    server.clearFaults();
    server.addFault(fault);
    assertEquals(first, server.call("EVAL", script, 0).toString());
    assertTrue(first.contains("PONG") && first.contains("inner"), first);
  }

  @Test
  void onlyADelayedReplyComesAfterItsWrite(Server server) {
    ActiveFault before = server.addFault(Fault.delay(LONG).key("a").times(1));
    ActiveFault after = server.addFault(Fault.delayReply(LONG).jitter(LONG).key("b").times(1));
    inBackground(() -> server.call("INCR", "a"));
    inBackground(() -> server.call("INCR", "b"));
    before.waitForHits(1);
    after.waitForHits(1);
    assertEquals("[(nil), 1]", server.call("MGET", "a", "b").toString());
  }

  @Test
  void aCallInABlackHoleEndsWhenTheFaultIsRemoved(Server server) {
    ActiveFault fault = server.addFault(Fault.blackHole());
    Future<Reply> lost = inBackground(() -> server.call("SET", "k", "v"));
    fault.waitForHits(1);
    fault.remove();
    assertInstanceOf(ConnectionException.class, failureOf(lost));
    assertTrue(server.call("GET", "k").isNil());
  }

  @Test
  void aReplyIsCutShort(Server server) throws IOException {
    server.addFault(Fault.cutReply(3));
    try (var socket = new Socket("127.0.0.1", server.port())) {
      socket.getOutputStream().write("PING\r\n".getBytes(UTF_8));
      assertEquals("+PO", new String(socket.getInputStream().readAllBytes(), UTF_8));
    }
  }

  @Test
  void anOutageIsEndedEarly(Server server) {
    server.call("SET", "k", "v");
    server.beginOutage(LONG);
    assertThrows(ConnectionException.class, () -> server.call("PING"));
    server.endOutage();
    assertEquals("v", server.call("GET", "k").asString());
    server.beginOutage();
    server.endOutageLosingData();
    assertTrue(server.call("GET", "k").isNil());
  }

  @Test
  void aResetCanDropTheClients(Server server) {
    try (Client client = server.connect()) {
      client.call("SET", "k", "v");
      server.reset();
      assertEquals(0, client.call("DBSIZE").asLong());
      server.resetDroppingClients();
      assertThrows(ConnectionException.class, () -> client.call("PING"));
    }
  }

  @Test
  void aCheckpointAndASeedRepeatARun(Server server) {
    server.call("SADD", "s", "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l");
    server.saveCheckpoint("full");
    server.seed(1);
    server.call("SPOP", "s", 6);
    String first = server.dump();
    server.restoreCheckpoint("full");
    server.seed(1);
    server.call("SPOP", "s", 6);
    assertEquals(first, server.dump());
    assertTrue(first.startsWith("db0 \"s\" set"), first);
  }

  @Test
  void theLogHasRepliesTimesNamesAndFaults(Server server) {
    server.freeze();
    long client = server.call("CLIENT", "ID").asLong();
    server.call("CLIENT", "SETNAME", "app");
    long id = server.addFault(Fault.dropReply().command("incr")).id();
    assertThrows(ConnectionException.class, () -> server.call("INCR", "n"));
    var mark = Optional.of(new LoggedCommand.FaultMark(id, Fault.Kind.DROP_REPLY));
    var entry =
        new LoggedCommand(
            List.of("INCR", "n"), Optional.of("1"), server.now(), client, "app", 0, mark);
    assertEquals(List.of(entry), server.commandLog());
    assertEquals(3, server.commandLogWithHandshake().size());
    server.clearCommandLog();
    assertEquals(List.of(), server.commandLog());
  }

  @Test
  void aWaitEndsWithItsConditionOrItsTimeout(Server server) {
    server.call("SUBSCRIBE", "news");
    server.waitForSubscribers(1);
    server.waitForSubscribers("news", 1);
    assertThrows(
        WaitTimeoutException.class, () -> server.waitForSubscribers("x", 1, Duration.ofMillis(1)));
  }

  @Test
  void misuseThrows(Server server) {
    assertThrows(IllegalArgumentException.class, () -> server.advance(Duration.ofNanos(-1)));
    assertThrows(IllegalArgumentException.class, () -> server.restoreCheckpoint("none"));
    assertThrows(
        IllegalArgumentException.class, () -> server.addFault(Fault.dropReply().command("nosuch")));
  }
}

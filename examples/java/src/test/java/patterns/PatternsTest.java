package patterns;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import inlay.ActiveFault;
import inlay.Client;
import inlay.Fault;
import inlay.OutcomeUnknownException;
import inlay.Server;
import inlay.junit.InlayExtension;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(InlayExtension.class)
class PatternsTest {
  private static final Duration MINUTE = Duration.ofMinutes(1);

  private Client redis;

  @BeforeEach
  void connect(Server server) {
    server.freeze();
    redis = Client.connect(server.url());
  }

  @AfterEach
  void disconnect() {
    redis.close();
  }

  @Test
  void aHolderThatStallsCannotReleaseItsSuccessor(Server server) {
    var stalled = new Lock(redis, "report", MINUTE);
    var next = new Lock(redis, "report", MINUTE);
    assertTrue(stalled.tryLock());
    assertFalse(next.tryLock());
    server.advance(MINUTE);
    assertTrue(next.tryLock());
    assertFalse(stalled.unlock());
    assertTrue(next.unlock());
  }

  @Test
  void aLockSurvivesALostReply(Server server) {
    var lock = new Lock(redis, "report", MINUTE);
    ActiveFault fault = server.addFault(Fault.dropReply().command("set").times(1));
    assertThrows(OutcomeUnknownException.class, lock::tryLock);
    assertTrue(lock.tryLock());
    assertEquals(1, fault.hits());
  }

  @Test
  void anUnpaidOrderComesDueAfterHalfAnHour(Server server) {
    var unpaid = new DelayQueue(redis, "unpaid", server.clock());
    unpaid.schedule("order:10086", Duration.ofMinutes(30));
    assertEquals(Optional.empty(), unpaid.poll(MINUTE));
    server.advance(Duration.ofMinutes(30));
    assertEquals(Optional.of("order:10086"), unpaid.poll(MINUTE));
  }

  @Test
  void aDelayedJobComesBackUntilItIsAcknowledged(Server server) {
    var queue = new DelayQueue(redis, "jobs", server.clock());
    queue.schedule("job", Duration.ZERO);
    assertEquals(Optional.of("job"), queue.poll(MINUTE));
    assertEquals(Optional.empty(), queue.poll(MINUTE));
    server.advance(MINUTE);
    queue.ack(queue.poll(MINUTE).orElseThrow());
    assertEquals("", server.dump());
  }

  @Test
  void aConsumerRecoversTheJobsThatItHeld() {
    var queue = new ListQueue(redis, "mail", "worker-1");
    queue.push("done");
    queue.push("interrupted");
    queue.push("waiting");
    queue.ack(queue.take(MINUTE).orElseThrow());
    queue.take(MINUTE);
    assertEquals(1, queue.recover());
    assertEquals(Optional.of("interrupted"), queue.take(MINUTE));
  }

  @Test
  void aConsumerStopsWaitingAtItsTimeout(Server server) {
    var job = CompletableFuture.supplyAsync(() -> new ListQueue(redis, "mail", "w").take(MINUTE));
    server.waitForBlocked(1);
    server.advance(MINUTE.plusSeconds(1));
    assertEquals(Optional.empty(), job.join());
  }

  @Test
  void aBloomFilterKeepsItsErrorRate() {
    var seen = new BloomFilter(redis, "seen", 1000, 0.01);
    assertTrue(seen.add("id:0"));
    assertFalse(seen.add("id:0"));
    IntStream.range(1, 1000).forEach(i -> seen.add("id:" + i));
    assertTrue(IntStream.range(0, 1000).allMatch(i -> seen.mayContain("id:" + i)));
    assertTrue(IntStream.range(1000, 2000).filter(i -> seen.mayContain("id:" + i)).count() < 25);
  }
}

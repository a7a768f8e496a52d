package inlay;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * A server's clock, faults, outages and state. What the server refuses throws {@link
 * IllegalArgumentException}, and a wait that gives up throws {@link WaitTimeoutException}.
 */
public abstract sealed class TestControls permits Server {
  static final Duration DEFAULT_WAIT = Duration.ofSeconds(10);

  TestControls() {}

  public Instant now() {
    return Instant.ofEpochMilli(control("CLOCK", "GET").asLong());
  }

  /** The server's time, in UTC. Give it to the code under test, so that one move serves both. */
  public Clock clock() {
    return new ServerClock(this, ZoneOffset.UTC);
  }

  public void freeze() {
    control("CLOCK", "FREEZE");
  }

  public void resume() {
    control("CLOCK", "RESUME");
  }

  /** Moves the clock forwards. When it returns, everything that came due has happened. */
  public void advance(Duration span) {
    control("CLOCK", "ADVANCE", millis(span));
  }

  public void setTime(Instant time) {
    control("CLOCK", "SET", time.toEpochMilli());
  }

  public ActiveFault addFault(Fault fault) {
    var args = new ArrayList<Object>(List.of("FAULT", "ADD"));
    args.addAll(fault.args());
    args.add("WITHID");
    return new ActiveFault(this, control(args.toArray()).asLong());
  }

  /** Those that are neither used up nor removed. */
  public List<ActiveFault> faults() {
    return control("FAULT", "LIST", "FULL").asList().stream()
        .map(fault -> new ActiveFault(this, fault.asMap().get("id").asLong()))
        .toList();
  }

  public void clearFaults() {
    control("FAULT", "CLEAR");
  }

  /** Closes every connection and takes no new one, until {@link #endOutage}. */
  public void beginOutage() {
    dropping("OUTAGE", "BEGIN");
  }

  /** The same, but it also ends by itself after {@code length} of real time. */
  public void beginOutage(Duration length) {
    dropping("OUTAGE", millis(length));
  }

  /** The same, but the server comes back empty. */
  public void beginOutageLosingData(Duration length) {
    dropping("OUTAGE", millis(length), "LOSEDATA");
  }

  public void endOutage() {
    control("OUTAGE", "END");
  }

  public void endOutageLosingData() {
    control("OUTAGE", "END", "LOSEDATA");
  }

  /** For a server that was started with {@code topology} or {@code replicas}. */
  public Nodes nodes() {
    return new Nodes(this);
  }

  public void saveCheckpoint(String name) {
    control("CHECKPOINT", "SAVE", name);
  }

  public void restoreCheckpoint(String name) {
    control("CHECKPOINT", "RESTORE", name);
  }

  /** Goes back to a new server's data, settings and clock, with no faults, checkpoints or log. */
  public void reset() {
    dropping("RESET");
  }

  /** The same, and closes every connection. */
  public void resetDroppingClients() {
    dropping("RESET", "DROPCLIENTS");
  }

  /** From here on, the same commands make the same random choices. */
  public void seed(long seed) {
    control("SEED", seed);
  }

  /** Waits up to ten seconds for clients that are blocked, paused or held by a fault. */
  public void waitForBlocked(int count) {
    waitForBlocked(count, DEFAULT_WAIT);
  }

  public void waitForBlocked(int count, Duration timeout) {
    await(timeout, "BLOCKED", count);
  }

  /** Waits up to ten seconds for clients with any subscription. */
  public void waitForSubscribers(int count) {
    waitForSubscribers(count, DEFAULT_WAIT);
  }

  public void waitForSubscribers(int count, Duration timeout) {
    await(timeout, "SUBSCRIBED", count);
  }

  /** Waits up to ten seconds for subscribers to that channel or pattern. */
  public void waitForSubscribers(String channel, int count) {
    waitForSubscribers(channel, count, DEFAULT_WAIT);
  }

  public void waitForSubscribers(String channel, int count, Duration timeout) {
    await(timeout, "SUBSCRIBED", count, "CHANNEL", channel);
  }

  /** The latest commands, oldest first, without those of a connection's handshake. */
  public List<LoggedCommand> commandLog() {
    return control("LOG", "GET", "FULL").asList().stream().map(LoggedCommand::of).toList();
  }

  public List<LoggedCommand> commandLogWithHandshake() {
    Reply log = control("LOG", "GET", "FULL", "HANDSHAKE");
    return log.asList().stream().map(LoggedCommand::of).toList();
  }

  public void clearCommandLog() {
    control("LOG", "CLEAR");
  }

  /** Every key on a line, sorted, with its type, its time left and its value. */
  public String dump() {
    return control("DUMP").asString();
  }

  /** Runs an INLAY command. */
  abstract Reply send(Object... args);

  abstract void clientsDropped();

  /** Rounds up, so that a span that is not zero has an effect. */
  static long millis(Duration span) {
    if (span.isNegative()) throw new IllegalArgumentException("a span is negative: " + span);
    return span.plusNanos(999_999).toMillis();
  }

  void await(Duration timeout, Object... condition) {
    var args = new ArrayList<Object>(List.of("WAIT"));
    Collections.addAll(args, condition);
    Collections.addAll(args, "TIMEOUT", millis(timeout));
    control(args.toArray());
  }

  Reply control(Object... args) {
    try {
      return send(args);
    } catch (ReplyException refusal) {
      String[] parts = refusal.getMessage().split(" ", 2);
      if (parts[0].equals("TIMEOUT")) throw new WaitTimeoutException(parts[parts.length - 1]);
      throw new IllegalArgumentException(parts[parts.length - 1], refusal);
    }
  }

  /** For a control that may close the connections that {@link Server#call} uses. */
  void dropping(Object... args) {
    control(args);
    clientsDropped();
  }
}

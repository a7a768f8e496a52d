package inlay;

import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Objects;

/** Reads a server's time at each use. */
final class ServerClock extends Clock {
  private final TestControls server;
  private final ZoneId zone;

  ServerClock(TestControls server, ZoneId zone) {
    this.server = server;
    this.zone = Objects.requireNonNull(zone);
  }

  @Override
  public Instant instant() {
    return server.now();
  }

  @Override
  public ZoneId getZone() {
    return zone;
  }

  @Override
  public Clock withZone(ZoneId other) {
    return new ServerClock(server, other);
  }
}

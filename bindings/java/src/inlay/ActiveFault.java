package inlay;

import java.time.Duration;

/** A fault that was added to a server. */
public final class ActiveFault {
  private final TestControls server;
  private final long id;

  ActiveFault(TestControls server, long id) {
    this.server = server;
    this.id = id;
  }

  public long id() {
    return id;
  }

  /** How often it has fired, also once it is used up or removed. */
  public long hits() {
    return server.control("FAULT", "HITS", id).asLong();
  }

  /** Waits up to ten seconds until it has fired this often. */
  public void waitForHits(long count) {
    waitForHits(count, TestControls.DEFAULT_WAIT);
  }

  public void waitForHits(long count, Duration timeout) {
    server.await(timeout, "HITS", count, "FAULT", id);
  }

  /** False if it was already used up or removed. */
  public boolean remove() {
    return server.control("FAULT", "REMOVE", id).asLong() == 1;
  }
}

package patterns;

import inlay.Client;
import java.time.Duration;
import java.util.Optional;

/** Jobs in a list. A job that is taken waits in its consumer's own list until it is done. */
public final class ListQueue {
  private final Client redis;
  private final String waiting;
  private final String taken;

  public ListQueue(Client redis, String key, String consumer) {
    this.redis = redis;
    this.waiting = key;
    this.taken = key + ":taken:" + consumer;
  }

  public void push(String job) {
    redis.call("RPUSH", waiting, job);
  }

  /** Waits up to {@code timeout} for the oldest job. Zero waits for ever. */
  public Optional<String> take(Duration timeout) {
    double seconds = timeout.toMillis() / 1000.0;
    return Optional.ofNullable(
        redis.call("BLMOVE", waiting, taken, "LEFT", "RIGHT", seconds).asString());
  }

  public void ack(String job) {
    redis.call("LREM", taken, 1, job);
  }

  /** Puts back, in their order, the jobs that this consumer held when it died, and counts them. */
  public int recover() {
    int count = 0;
    while (!redis.call("LMOVE", taken, waiting, "RIGHT", "LEFT").isNil()) count++;
    return count;
  }
}

package patterns;

import inlay.Client;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;

/** Job ids in a sorted set, scored by the time at which they are due on the app's clock. */
public final class DelayQueue {
  // One script, so that two consumers cannot claim the same job.
  private static final String CLAIM =
      """
      local job = redis.call('ZRANGE', KEYS[1], '-inf', ARGV[1], 'BYSCORE', 'LIMIT', 0, 1)[1]
      if job then redis.call('ZADD', KEYS[1], ARGV[2], job) end
      return job
      """;

  private final Client redis;
  private final String key;
  private final Clock clock;

  public DelayQueue(Client redis, String key, Clock clock) {
    this.redis = redis;
    this.key = key;
    this.clock = clock;
  }

  public void schedule(String job, Duration delay) {
    redis.call("ZADD", key, clock.millis() + delay.toMillis(), job);
  }

  /** A job that is due. Unless it is acknowledged, it is due again after {@code retryAfter}. */
  public Optional<String> poll(Duration retryAfter) {
    long now = clock.millis();
    return Optional.ofNullable(
        redis.call("EVAL", CLAIM, 1, key, now, now + retryAfter.toMillis()).asString());
  }

  public void ack(String job) {
    redis.call("ZREM", key, job);
  }
}

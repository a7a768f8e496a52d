package patterns;

import inlay.Client;
import java.time.Duration;
import java.util.UUID;

/** A lock with a lease. Each object is one would-be holder, known by a random token. */
public final class Lock {
  // Only the holder may release: after its lease, the key can be somebody else's.
  private static final String RELEASE =
      "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end"
          + " return 0";

  private final Client redis;
  private final String key;
  private final Duration lease;
  private final String token = UUID.randomUUID().toString();

  public Lock(Client redis, String key, Duration lease) {
    this.redis = redis;
    this.key = key;
    this.lease = lease;
  }

  /** It is safe to call again after a lost reply, since it knows its own token. */
  public boolean tryLock() {
    String holder = redis.call("SET", key, token, "NX", "GET", "PX", lease.toMillis()).asString();
    return holder == null || holder.equals(token);
  }

  /** False if the lease had run out. */
  public boolean unlock() {
    return redis.call("EVAL", RELEASE, 1, key, token).asLong() == 1;
  }
}

package patterns;

import static java.nio.charset.StandardCharsets.UTF_8;

import inlay.Client;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** A set in a bitmap. It can say yes to an item that was never added, but never a wrong no. */
public final class BloomFilter {
  private final Client redis;
  private final String key;
  private final long bits;
  private final long hashes;

  public BloomFilter(Client redis, String key, long capacity, double errorRate) {
    double bitsPerItem = -Math.log(errorRate) / Math.pow(Math.log(2), 2);
    this.redis = redis;
    this.key = key;
    this.bits = (long) Math.ceil(capacity * bitsPerItem);
    this.hashes = Math.max(1, Math.round(bitsPerItem * Math.log(2)));
  }

  /** True if the item is new. */
  public boolean add(String item) {
    var args = new ArrayList<Object>(List.of(key));
    for (long offset : offsets(item)) args.addAll(List.of("SET", "u1", offset, 1));
    return redis.call("BITFIELD", args.toArray()).asStrings().contains("0");
  }

  public boolean mayContain(String item) {
    var args = new ArrayList<Object>(List.of(key));
    for (long offset : offsets(item)) args.addAll(List.of("GET", "u1", offset));
    return !redis.call("BITFIELD_RO", args.toArray()).asStrings().contains("0");
  }

  // The two halves of one 128-bit hash give as many hashes as are needed.
  private List<Long> offsets(String item) {
    UUID hash = UUID.nameUUIDFromBytes(item.getBytes(UTF_8));
    var offsets = new ArrayList<Long>();
    for (long i = 0; i < hashes; i++) {
      long mixed = hash.getMostSignificantBits() + i * hash.getLeastSignificantBits();
      offsets.add(Math.floorMod(mixed, bits));
    }
    return offsets;
  }
}

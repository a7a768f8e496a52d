package inlay;

import java.util.Map;

/**
 * A server of a topology that holds data, as it was when it was listed.
 *
 * @param offset in its shard's stream of writes
 */
public record Node(
    String id,
    String host,
    int port,
    int shard,
    boolean primary,
    boolean failed,
    boolean lagging,
    long offset) {

  static Node of(Reply entry) {
    Map<String, Reply> fields = entry.asMap();
    return new Node(
        fields.get("id").asString(),
        fields.get("host").asString(),
        (int) fields.get("port").asLong(),
        (int) fields.get("shard").asLong(),
        fields.get("role").asString().equals("primary"),
        fields.get("failed").asLong() == 1,
        fields.get("lagging").asLong() == 1,
        fields.get("offset").asLong());
  }
}

package inlay;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * An entry of the command log.
 *
 * @param reply on one line, such as {@code OK} or {@code (nil)}; empty while there is none
 * @param time when the command arrived, on the server's clock
 * @param fault the fault that hit it
 */
public record LoggedCommand(
    List<String> args,
    Optional<String> reply,
    Instant time,
    long clientId,
    String clientName,
    int db,
    Optional<FaultMark> fault) {

  public record FaultMark(long id, Fault.Kind kind) {}

  static LoggedCommand of(Reply entry) {
    Map<String, Reply> fields = entry.asMap();
    return new LoggedCommand(
        fields.get("args").asStrings(),
        Optional.ofNullable(fields.get("reply").asString()),
        Instant.ofEpochMilli(fields.get("time").asLong()),
        fields.get("client-id").asLong(),
        fields.get("client-name").asString(),
        (int) fields.get("db").asLong(),
        Optional.ofNullable(fields.get("fault").asString())
            .map(kind -> new FaultMark(fields.get("fault-id").asLong(), Fault.Kind.named(kind))));
  }

  @Override
  public String toString() {
    String mark = fault.map(hit -> " [" + hit.kind + "]").orElse("");
    String command = String.join(" ", args);
    return "client " + clientId + ": " + command + " -> " + reply.orElse("(no reply)") + mark;
  }
}

package inlay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A command's reply. It does not change. Reading it as a type that it does not have throws {@link
 * IllegalStateException}, or {@link ReplyException} if it is an error inside an array.
 */
public final class Reply {
  /** Those from {@code DOUBLE} on appear only after {@code HELLO 3}. */
  public enum Type {
    NIL,
    STATUS,
    ERROR,
    INTEGER,
    STRING,
    ARRAY,
    DOUBLE,
    BOOLEAN,
    BIG_NUMBER,
    MAP,
    SET,
    PUSH
  }

  private final Type type;
  // One of these is null.
  private final byte[] text;
  private final List<Reply> elements;

  Reply(Type type, byte[] text) {
    this.type = type;
    this.text = text;
    this.elements = null;
  }

  Reply(Type type, List<Reply> elements) {
    this.type = type;
    this.text = null;
    this.elements = Collections.unmodifiableList(elements);
  }

  public Type type() {
    return type;
  }

  public boolean isNil() {
    return type == Type.NIL;
  }

  /** Of anything but an array. Null for nil. */
  public byte[] asBytes() {
    require(text != null, "a string");
    return isNil() ? null : text.clone();
  }

  /** Of anything but an array, read as UTF-8. Null for nil. */
  public String asString() {
    require(text != null, "a string");
    return isNil() ? null : new String(text, UTF_8);
  }

  /** Of an integer, a string that holds one, or a boolean as 0 or 1. */
  public long asLong() {
    if (type == Type.BOOLEAN) return text[0] == 't' ? 1 : 0;
    try {
      return Long.parseLong(asString());
    } catch (NumberFormatException notNumber) {
      throw mismatch("an integer");
    }
  }

  /** Of a number, or a string that holds one. */
  public double asDouble() {
    require(!isNil(), "a number");
    try {
      return Double.parseDouble(asString().replace("inf", "Infinity").replace("nan", "NaN"));
    } catch (NumberFormatException notNumber) {
      throw mismatch("a number");
    }
  }

  /** Of an array, a set or a push; or of a map, whose keys and values alternate. */
  public List<Reply> asList() {
    require(elements != null, "an array");
    return elements;
  }

  /** The {@link #asString} of each element. */
  public List<String> asStrings() {
    return asList().stream().map(Reply::asString).toList();
  }

  /** Of a map, or of an array whose keys and values alternate. */
  public Map<String, Reply> asMap() {
    require(elements != null && elements.size() % 2 == 0, "a map");
    var map = new LinkedHashMap<String, Reply>();
    for (int i = 0; i < elements.size(); i += 2) {
      map.put(elements.get(i).asString(), elements.get(i + 1));
    }
    return map;
  }

  /** For a person to read. */
  @Override
  public String toString() {
    if (elements != null) return elements.toString();
    return isNil() ? "(nil)" : new String(text, UTF_8);
  }

  Reply orThrow() {
    if (type == Type.ERROR) throw new ReplyException(toString());
    return this;
  }

  private void require(boolean holds, String wanted) {
    orThrow();
    if (!holds) throw mismatch(wanted);
  }

  private IllegalStateException mismatch(String wanted) {
    return new IllegalStateException("the reply is of type " + type + ", and is not " + wanted);
  }
}

package inlay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** Writes the C API's requests, and reads its RESP3 values. */
final class Resp {
  private final byte[] data;
  private int at;

  private Resp(byte[] data) {
    this.data = data;
  }

  static byte[] encode(List<?> args) {
    var out = new ByteArrayOutputStream();
    out.writeBytes(("*" + args.size()).getBytes(UTF_8));
    for (Object arg : args) {
      byte[] bytes = bytesOf(Objects.requireNonNull(arg, "an argument is null"));
      out.writeBytes(("\r\n$" + bytes.length + "\r\n").getBytes(UTF_8));
      out.writeBytes(bytes);
    }
    out.writeBytes("\r\n".getBytes(UTF_8));
    return out.toByteArray();
  }

  static Reply decode(byte[] data) {
    return new Resp(data).next();
  }

  private static byte[] bytesOf(Object arg) {
    if (arg instanceof byte[] bytes) return bytes;
    if (arg instanceof BigDecimal number) return number.toPlainString().getBytes(UTF_8);
    if (arg instanceof CharSequence || arg instanceof Number) return arg.toString().getBytes(UTF_8);
    throw new IllegalArgumentException(
        "an argument must be a string, a number or a byte[], not " + arg.getClass().getTypeName());
  }

  private Reply next() {
    char type = (char) data[at];
    int start = at + 1;
    while (data[at] != '\r') at++;
    byte[] line = Arrays.copyOfRange(data, start, at);
    at += 2;
    return switch (type) {
      case '_' -> new Reply(Reply.Type.NIL, line);
      case '+' -> new Reply(Reply.Type.STATUS, line);
      case '-' -> new Reply(Reply.Type.ERROR, line);
      case ':' -> new Reply(Reply.Type.INTEGER, line);
      case ',' -> new Reply(Reply.Type.DOUBLE, line);
      case '#' -> new Reply(Reply.Type.BOOLEAN, line);
      case '(' -> new Reply(Reply.Type.BIG_NUMBER, line);
      case '$' -> new Reply(Reply.Type.STRING, bytes(size(line)));
      case '*' -> new Reply(Reply.Type.ARRAY, elements(size(line)));
      case '~' -> new Reply(Reply.Type.SET, elements(size(line)));
      case '>' -> new Reply(Reply.Type.PUSH, elements(size(line)));
      case '%' -> new Reply(Reply.Type.MAP, elements(2 * size(line)));
      default -> throw new InlayException("a reply has the unknown type '" + type + "'");
    };
  }

  private static int size(byte[] line) {
    return Integer.parseInt(new String(line, UTF_8));
  }

  private byte[] bytes(int size) {
    at += size + 2;
    return Arrays.copyOfRange(data, at - size - 2, at - 2);
  }

  private List<Reply> elements(int count) {
    var elements = new ArrayList<Reply>(count);
    while (elements.size() < count) elements.add(next());
    return elements;
  }
}

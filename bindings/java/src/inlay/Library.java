package inlay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;

/** Requests to the objects of the C API. Any thread may make them. */
final class Library {
  // The codes of <inlay/inlay.h>.
  private static final int START = 1;
  private static final int CONNECTION = 2;
  private static final int USAGE = 3;
  private static final int SAVE = 5;
  private static final int OUTCOME_UNKNOWN = 6;
  private static final int CANCELLED = 7;
  private static final int LOGIN_REFUSED = 8;
  private static final int PENDING = 100;

  // How long an interrupt or a close can go unnoticed.
  private static final long PATIENCE_MS = 100;

  private Library() {}

  /** Makes a server or a remote client, and gives its handle. */
  static long make(List<?> args) {
    Loader.load();
    return invoke(0, args).asLong();
  }

  /** For a request that does not wait, or that must not be given up. */
  static Reply invoke(long object, List<?> args) {
    long[] header = new long[2];
    byte[] data = request(object, Resp.encode(args), -1, header);
    return outcome((int) header[0], data);
  }

  /** For a request that may wait. An interrupt cancels it, and so does {@code abandoned}. */
  static Reply await(long object, List<?> args, BooleanSupplier abandoned) {
    long[] header = new long[2];
    byte[] data = request(object, Resp.encode(args), PATIENCE_MS, header);
    while (header[0] == PENDING) {
      boolean stop = Thread.currentThread().isInterrupted() || abandoned.getAsBoolean();
      byte[] next = Resp.encode(List.of(stop ? "cancel" : "wait"));
      data = request(header[1], next, PATIENCE_MS, header);
    }
    if (header[0] == CANCELLED && abandoned.getAsBoolean()) {
      throw new ConnectionException("the client was closed during the call");
    }
    return outcome((int) header[0], data);
  }

  private static Reply outcome(int code, byte[] data) {
    if (code == 0) return Resp.decode(data);
    String message = new String(data, UTF_8);
    throw switch (code) {
      case START -> new StartException(message);
      case CONNECTION, LOGIN_REFUSED -> new ConnectionException(message);
      case USAGE -> new IllegalArgumentException(message);
      case SAVE -> new SaveException(message);
      case OUTCOME_UNKNOWN -> new OutcomeUnknownException(message);
      case CANCELLED -> new CancellationException("the thread was interrupted");
      default -> new InlayException(message);
    };
  }

  private static native byte[] request(long object, byte[] request, long patienceMs, long[] header);

  static native void free(long object);
}

package inlay;

import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a fault does, and to which commands. It does not change: each filter gives a new one. It
 * fires when all of its filters match.
 */
public final class Fault {
  public enum Kind {
    ERROR,
    DELAY,
    DISCONNECT,
    BLACK_HOLE,
    DELAY_REPLY,
    DROP_REPLY,
    CUT_REPLY;

    String wireName() {
      return name().replace("_", "");
    }

    static Kind named(String wireName) {
      return Stream.of(values()).filter(kind -> kind.wireName().equals(wireName)).findAny().get();
    }
  }

  private final List<Object> args;

  private Fault(List<Object> args) {
    this.args = args;
  }

  /** Replies with this error in place of running the command. */
  public static Fault error(String text) {
    return of(Kind.ERROR).with(text);
  }

  /** Runs the command after this much real time. */
  public static Fault delay(Duration delay) {
    return of(Kind.DELAY).with(TestControls.millis(delay));
  }

  /** Closes the connection before the command runs. */
  public static Fault disconnect() {
    return of(Kind.DISCONNECT);
  }

  /** Neither runs the command nor answers. Removing the fault closes the connection. */
  public static Fault blackHole() {
    return of(Kind.BLACK_HOLE);
  }

  /** Runs the command at once, and holds its reply back for this much real time. */
  public static Fault delayReply(Duration delay) {
    return of(Kind.DELAY_REPLY).with(TestControls.millis(delay));
  }

  /** Runs the command, and closes the connection in place of replying. */
  public static Fault dropReply() {
    return of(Kind.DROP_REPLY);
  }

  /** Runs the command, sends this many bytes of its reply, and closes the connection. */
  public static Fault cutReply(int bytes) {
    return of(Kind.CUT_REPLY).with(bytes);
  }

  /** A command, a subcommand or an ACL category: "get", "client|list", "@write". */
  public Fault command(String name) {
    return with("COMMAND", name);
  }

  /** A glob that any of the command's keys matches. */
  public Fault key(String glob) {
    return with("KEY", glob);
  }

  /** The name from CLIENT SETNAME. */
  public Fault client(String name) {
    return with("CLIENT", name);
  }

  /** Matches what scripts call, in place of what clients send. */
  public Fault inScript() {
    return with("INSCRIPT");
  }

  /** Lets this many matches pass first. */
  public Fault after(long matches) {
    return with("AFTER", matches);
  }

  /** Fires this often. Without it, a fault fires until it is removed. */
  public Fault times(long count) {
    return with("TIMES", count);
  }

  /** Fires for this share of the matches. */
  public Fault probability(double share) {
    return with("PROBABILITY", share);
  }

  /** Adds a random time, up to this much, to each delay. */
  public Fault jitter(Duration most) {
    return with("JITTER", TestControls.millis(most));
  }

  /** The same seed gives the same hits and jitter. */
  public Fault seed(long seed) {
    return with("SEED", seed);
  }

  List<Object> args() {
    return args;
  }

  private static Fault of(Kind kind) {
    return new Fault(List.of(kind.wireName()));
  }

  private Fault with(Object... more) {
    return new Fault(Stream.concat(args.stream(), List.of(more).stream()).toList());
  }
}

package inlay;

/** A command was sent, and may or may not have run. */
public final class OutcomeUnknownException extends ConnectionException {
  private static final long serialVersionUID = 1;

  OutcomeUnknownException(String message) {
    super(message);
  }
}

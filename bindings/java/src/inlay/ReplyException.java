package inlay;

/** The server answered with an error. The message is its text. */
public final class ReplyException extends InlayException {
  private static final long serialVersionUID = 1;

  ReplyException(String message) {
    super(message);
  }
}

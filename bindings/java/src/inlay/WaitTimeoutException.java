package inlay;

/** A wait of the test controls gave up. */
public final class WaitTimeoutException extends InlayException {
  private static final long serialVersionUID = 1;

  WaitTimeoutException(String message) {
    super(message);
  }
}

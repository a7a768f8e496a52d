package inlay;

/** A connection was refused or lost, or the server has stopped. */
public class ConnectionException extends InlayException {
  private static final long serialVersionUID = 1;

  ConnectionException(String message) {
    super(message);
  }
}

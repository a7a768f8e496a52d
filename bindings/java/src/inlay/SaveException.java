package inlay;

/** The server has stopped, but could not save its data. */
public final class SaveException extends InlayException {
  private static final long serialVersionUID = 1;

  SaveException(String message) {
    super(message);
  }
}

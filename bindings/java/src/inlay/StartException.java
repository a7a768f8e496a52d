package inlay;

/** A bad directive, a taken port, files that cannot be loaded, or a missing native library. */
public final class StartException extends InlayException {
  private static final long serialVersionUID = 1;

  StartException(String message) {
    super(message);
  }
}

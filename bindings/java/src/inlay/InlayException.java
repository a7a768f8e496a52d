package inlay;

/** The base of Inlay's exceptions. Misuse throws the JDK's own instead. */
public class InlayException extends RuntimeException {
  private static final long serialVersionUID = 1;

  InlayException(String message) {
    super(message);
  }
}

/** The base of Inlay's errors. An argument of the wrong type gives a `TypeError` instead. */
export class InlayError extends Error {
  override name = "InlayError";
}

/** The server answered with an error. The message is its text, such as `WRONGTYPE ...`. */
export class ReplyError extends InlayError {
  override name = "ReplyError";
}

/** A bad directive, a taken port, files that cannot be loaded, or a missing native library. */
export class StartError extends InlayError {
  override name = "StartError";
}

/** The server has stopped, but could not save its data. */
export class SaveError extends InlayError {
  override name = "SaveError";
}

/** A bad option or value, or a call that is not allowed at that point. */
export class UsageError extends InlayError {
  override name = "UsageError";
}

/** A wait of the test controls gave up. */
export class TimeoutError extends InlayError {
  override name = "TimeoutError";
}

/** The connection is lost, or the server, store or client is closed. */
export class ConnectionError extends InlayError {
  override name = "ConnectionError";
}

/** A command was sent, and may or may not have run. */
export class OutcomeUnknownError extends ConnectionError {
  override name = "OutcomeUnknownError";
}

/** The server refused the user, the password or the database. */
export class LoginRefusedError extends ConnectionError {
  override name = "LoginRefusedError";
}

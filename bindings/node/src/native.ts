import { createRequire } from "node:module";
import { StartError } from "./errors.js";

/** An `inlay_result`. */
export interface Result {
  code: number;
  level: number;
  tag: number;
  data: Buffer;
}

export interface Queue {
  readonly handle: number;
  /**
   * Gives a result only if the request is refused. An odd `tag` marks a request whose value, if it
   * is an integer, is a handle for the queue to own.
   */
  submit(object: number, request: Buffer, token: number, tag: number): Result | undefined;
  /** A request on this thread, whose value is a handle for the queue to own. */
  makeNow(object: number, request: Buffer): Result;
  keepAlive(alive: boolean): void;
  /** With `done`, this and the next run on the thread pool. */
  free(handle: number, done?: () => void): void;
  /** Frees the queue and the handles that it owns. */
  freeAll(done?: () => void): void;
  /** The last call on a queue, after `freeAll`. */
  release(): void;
}

/** What addon.cpp exports. The last two run on the event loop, so they must not wait. */
interface Addon {
  Queue: new (listener: (result: Result) => void) => Queue;
  requestInPool(object: number, request: Buffer, done: (result: Result) => void): void;
  requestNow(object: number, request: Buffer): Result;
  freeNow(handle: number): void;
}

let loaded: Addon | undefined;

/** Loads the native library at its first use. */
export function addon(): Addon {
  const target = `${process.platform}-${process.arch}`;
  try {
    return (loaded ??= createRequire(__filename)(`../native/${target}/inlay.node`) as Addon);
  } catch (cause) {
    const reason = String(cause).split("\n", 1).join();
    throw new StartError(`cannot load Inlay's native library for ${target}: ${reason}`, { cause });
  }
}

import {
  ConnectionError,
  InlayError,
  LoginRefusedError,
  OutcomeUnknownError,
  SaveError,
  StartError,
  UsageError,
} from "./errors.js";
import { addon, type Queue, type Result } from "./native.js";
import { expectType } from "./options.js";
import { type Arg, decodeBytes, decodeText, encode } from "./resp.js";
import { Turns } from "./turns.js";

const LEVELS = ["debug", "verbose", "notice", "warning"] as const;
export type LogLevel = (typeof LEVELS)[number];
export type Log = (level: LogLevel, message: string) => void;

/** The handle of the library, whose methods make servers and stores. */
export const LIBRARY = 0;

// The codes of <inlay/inlay.h>.
const CANCELLED = 7;
const LOG = 101;
const LOCK_LOST = 102;
const ERRORS: Partial<Record<number, typeof InlayError>> = {
  1: StartError,
  2: ConnectionError,
  3: UsageError,
  5: SaveError,
  6: OutcomeUnknownError,
  8: LoginRefusedError,
};

const NEW_TOKEN = encode(["token"]);
const CANCEL = encode(["cancel"]);

export interface RequestOptions {
  /** Whether a value that is an integer is the handle of a new object. */
  makes?: boolean;
  /** Whether it may wait, so that freeing its object must cancel it. */
  waits?: boolean;
  signal?: AbortSignal | undefined;
  /** Kept from the garbage collector until the request ends. */
  owner?: object;
}

interface Pending {
  object: number;
  token: number;
  options: RequestOptions;
  result: Promise<Result>;
  settle: (result: Result) => void;
}

/**
 * Carries the requests of one server or store, in order, to a thread of the library's, and owns the
 * objects that they make. It keeps the program alive only while a request is under way.
 */
export class Channel {
  readonly kind: "server" | "store";
  readonly turns = new Turns();
  readonly #queue: Queue;
  readonly #pending = new Map<number, Pending>();
  readonly #handles = new Set<number>();
  readonly #lostListeners = new Map<number, () => void>();
  readonly #log: Log | undefined;
  #lastTag = 0;
  #closing: Promise<void> | undefined;
  #released = false;

  constructor(kind: Channel["kind"], log: Log | undefined) {
    if (log !== undefined) expectType("log", log, "function");
    this.kind = kind;
    this.#log = log;
    this.#queue = new (addon().Queue)((result) => {
      this.#receive(result);
    });
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  /** Until it has, it holds only a server and its pipes, and has no requests to keep in order. */
  get #hasThread(): boolean {
    return this.#lastTag > 0;
  }

  /**
   * Makes the server or the store. If that fails, the channel is closed. One that `isQuick` to make
   * is made on this thread, since starting another would take longer.
   */
  async open(args: readonly Arg[], isQuick = false): Promise<number> {
    try {
      if (isQuick) return this.makeNow(LIBRARY, args);
      return await this.make(LIBRARY, this.#log ? [...args, "log", this.#queue.handle] : args);
    } catch (error) {
      await this.#release();
      throw error;
    }
  }

  /** Gives the request's value in RESP3. */
  async request(object: number, args: readonly Arg[], options: RequestOptions = {}) {
    if (this.#closing) throw this.#closedError();
    return this.#send(object, args, options);
  }

  /** The same on this thread, ahead of any request in the queue. */
  requestNow(object: number, args: readonly Arg[]): Buffer {
    return valueOf(addon().requestNow(object, encode(args)));
  }

  async make(object: number, args: readonly Arg[]): Promise<number> {
    return decodeText(await this.request(object, args, { makes: true })) as number;
  }

  makeNow(object: number, args: readonly Arg[]): number {
    if (this.#closing) throw this.#closedError();
    const handle = decodeText(valueOf(this.#queue.makeNow(object, encode(args)))) as number;
    this.#handles.add(handle);
    return handle;
  }

  /** Cancels the object's waits, and frees it. */
  async free(handle: number): Promise<void> {
    if (!this.#handles.delete(handle)) return;
    if (this.#hasThread) await this.#finish((pending) => pending.object === handle);
    await this.#offLoopIfSlow((done) => {
      this.#queue.free(handle, done);
    });
  }

  /** Gives the options that make a lock report to `listener`, and a function that ends that. */
  watchLock(listener: () => void): [options: Arg[], unwatch: () => void] {
    const tag = (this.#lastTag += 2);
    this.#lostListeners.set(tag, listener);
    return [["on_lost", this.#queue.handle, "tag", tag], () => this.#lostListeners.delete(tag)];
  }

  /** Closes the server or store `root`, after the requests that were made before. */
  close(root: number): Promise<void> {
    return (this.#closing ??= this.#close(root));
  }

  async #close(root: number): Promise<void> {
    try {
      this.#handles.delete(root);
      if (this.kind === "store") await this.#freeRecipes();
      if (this.#hasThread) await this.#send(root, ["close"], {});
      else valueOf(await inPool(root, encode(["close"])));
    } finally {
      await this.#release();
    }
  }

  /** Locks can be released only while their store is open. */
  async #freeRecipes(): Promise<void> {
    // Any request will do to let the earlier ones start.
    if (this.#pending.size > 0) await this.#send(LIBRARY, ["token"], { makes: true });
    await this.#finish((pending) => pending.token !== 0);
    await Promise.all([...this.#handles].map((handle) => this.free(handle)));
  }

  async #release(): Promise<void> {
    this.#handles.clear();
    this.#lostListeners.clear();
    await this.#offLoopIfSlow((done) => {
      this.#queue.freeAll(done);
    });
    for (const tag of this.#pending.keys()) {
      this.#receive({ code: CANCELLED, level: 0, tag, data: Buffer.alloc(0) });
    }
    this.#released = true;
    this.#queue.release();
  }

  async #offLoopIfSlow(free: (done?: () => void) => void): Promise<void> {
    if (this.#hasThread) await new Promise<void>(free);
    else free();
  }

  /** Cancels those of the matching requests that may wait, and lets the others end. */
  async #finish(matches: (pending: Pending) => boolean): Promise<void> {
    const requests = [...this.#pending.values()].filter(matches);
    for (const { token } of requests) if (token !== 0) addon().requestNow(token, CANCEL);
    await Promise.all(requests.map((pending) => pending.result));
  }

  async #send(object: number, args: readonly Arg[], options: RequestOptions): Promise<Buffer> {
    const { signal } = options;
    const request = encode(args);
    signal?.throwIfAborted();
    const token = options.waits ? newToken() : 0;
    const cancel = () => addon().requestNow(token, CANCEL);
    signal?.addEventListener("abort", cancel);

    const tag = (this.#lastTag += 2) + (options.makes ? 1 : 0);
    let settle!: Pending["settle"];
    const result = new Promise<Result>((resolve) => (settle = resolve));
    if (this.#pending.size === 0) this.#queue.keepAlive(true);
    this.#pending.set(tag, { object, token, options, result, settle });
    const refusal = this.#queue.submit(object, request, token, tag);
    if (refusal) this.#receive(refusal);

    const outcome = await result;
    signal?.removeEventListener("abort", cancel);
    if (token !== 0) addon().freeNow(token);
    if (outcome.code !== CANCELLED) return valueOf(outcome);
    signal?.throwIfAborted();
    throw this.#closing
      ? this.#closedError()
      : new ConnectionError("it was closed during the call");
  }

  #receive(result: Result): void {
    if (result.code === LOG) {
      // Node-API would swallow what the callback throws.
      void Promise.resolve().then(() => {
        this.#log?.(LEVELS[result.level] ?? "warning", result.data.toString());
      });
    } else if (result.code === LOCK_LOST) {
      this.#lostListeners.get(result.tag)?.();
    } else if (!this.#released) {
      const pending = this.#pending.get(result.tag);
      this.#pending.delete(result.tag);
      if (this.#pending.size === 0) this.#queue.keepAlive(false);
      if (pending?.options.makes && result.code === 0) {
        const value = decodeBytes(result.data);
        if (typeof value === "number") this.#handles.add(value);
      }
      pending?.settle(result);
    }
  }

  #closedError(): Error {
    return new ConnectionError(`the ${this.kind} is closed`);
  }
}

function valueOf({ code, data }: Result): Buffer {
  if (code === 0) return data;
  throw new (ERRORS[code] ?? InlayError)(data.toString());
}

function inPool(object: number, request: Buffer): Promise<Result> {
  return new Promise((done) => {
    addon().requestInPool(object, request, done);
  });
}

function newToken(): number {
  return decodeText(valueOf(addon().requestNow(LIBRARY, NEW_TOKEN))) as number;
}

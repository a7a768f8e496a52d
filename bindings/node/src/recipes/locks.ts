import { type Channel, LIBRARY } from "../channel.js";
import { InlayError } from "../errors.js";
import {
  type AbortOptions,
  expectOptions,
  expectType,
  milliseconds,
  optionArgs,
  timeoutArg,
  type WaitOptions,
} from "../options.js";
import type { Arg } from "../resp.js";
import { Lease, type LeaseOptions } from "./lease.js";
import { ask, holding, type Target } from "./recipe.js";

export type LockOptions = LeaseOptions;

/** All in real time, and in milliseconds. */
export interface RedlockOptions {
  /** 30 s by default. It is not renewed. */
  lease?: number;
  /** How long one server may take (100 ms). */
  serverTimeout?: number;
  /** The longest pause between attempts (200 ms). */
  retryDelay?: number;
  /** The share of the lease that is given up, as clocks may run at different rates (0.01). */
  clockDrift?: number;
}

/** Every acquisition is a rival of the others, so tasks may share the object. None re-enters. */
abstract class Lockable<Held extends Lease> {
  protected readonly channel: Channel;
  readonly #key: string;

  /** @internal */
  constructor(channel: Channel, kind: string, name: string) {
    expectType("the name", name, "string");
    this.channel = channel;
    this.#key = JSON.stringify([kind, name]);
  }

  /** Null if the lock is not free within `timeout`, which is zero by default. */
  abstract tryAcquire(options?: WaitOptions): Promise<Held | null>;

  /** Waits for as long as it takes. */
  async acquire(options: AbortOptions = {}): Promise<Held> {
    expectOptions(options, ["signal"]);
    const wait = () => this.tryAcquire({ ...options, timeout: Infinity });
    return (await this.channel.turns.take(this.#key, options.signal, wait)) as Held;
  }

  /** Holds the lock while `work` runs. */
  async run<T>(work: (held: Held) => T | PromiseLike<T>, options?: AbortOptions): Promise<T> {
    expectType("the work", work, "function");
    return holding(await this.acquire(options), work);
  }
}

/** Makes a lock object in the library, and keeps it only if it gets the lock. */
async function attempt<Held>(
  maker: Target,
  request: readonly Arg[],
  options: WaitOptions,
  hold: (lock: Target) => Held | Promise<Held>,
): Promise<Held | null> {
  const acquire = ["acquire", timeoutArg(options)];
  const lock = { channel: maker.channel, handle: await maker.channel.make(maker.handle, request) };
  let held: Held | null = null;
  try {
    if (await ask(lock, acquire, { waits: true, signal: options.signal })) held = await hold(lock);
    return held;
  } finally {
    if (held === null) await lock.channel.free(lock.handle);
  }
}

export class HeldLock extends Lease {
  /** Greater than that of every earlier holder. */
  readonly fencingToken: number;
  /** Aborted if a lease that is being renewed is lost. */
  readonly signal: AbortSignal;
  readonly #unwatch: () => void;

  /** @internal */
  constructor(lock: Target, fencingToken: number, signal: AbortSignal, unwatch: () => void) {
    super(lock);
    this.fencingToken = fencingToken;
    this.signal = signal;
    this.#unwatch = unwatch;
  }

  /** Asks the server. */
  async held(): Promise<boolean> {
    return (await this.ask(["held"])) === true;
  }

  /** Leaves at least one lease, or `span` milliseconds, from now. False if it is no longer held. */
  override async extend(span?: number): Promise<boolean> {
    if (span === undefined) return super.extend();
    return (await this.ask(["extend", milliseconds("the span", span)])) === true;
  }

  override release(): Promise<boolean> {
    this.#unwatch();
    return super.release();
  }
}

/** One holder at a time, with a lease and a fencing token. */
export class Lock extends Lockable<HeldLock> {
  readonly #store: Target;
  readonly #request: Arg[];
  readonly #renewed: boolean;

  /** @internal */
  constructor(store: Target, name: string, options: LockOptions) {
    super(store.channel, "lock", name);
    expectOptions(options, ["lease", "autoRenew"]);
    this.#store = store;
    this.#request = ["lock", name, "owner", "object", ...optionArgs(options)];
    this.#renewed = options.autoRenew ?? options.lease === undefined;
  }

  async tryAcquire(options: WaitOptions = {}): Promise<HeldLock | null> {
    const lost = new AbortController();
    const [watch, unwatch] = this.channel.watchLock(() => {
      lost.abort(new InlayError("the lock's lease is lost"));
    });
    const request = this.#renewed ? [...this.#request, ...watch] : this.#request;
    let held: HeldLock | null = null;
    try {
      return (held = await attempt(this.#store, request, options, async (lock) => {
        const token = (await ask(lock, ["fencing_token"])) as number;
        return new HeldLock(lock, token, lost.signal, unwatch);
      }));
    } finally {
      if (held === null) unwatch();
    }
  }
}

export class HeldRedlock extends Lease {
  /** How many more milliseconds the lock may be relied on. */
  async validity(): Promise<number> {
    return ((await this.ask(["validity"])) as number | null) ?? 0;
  }
}

/** A lock on a majority of independent servers. It has no fencing token. */
export class Redlock extends Lockable<HeldRedlock> {
  readonly #request: Arg[];

  /** @internal */
  constructor(stores: readonly [Target, ...Target[]], name: string, options: RedlockOptions) {
    super(stores[0].channel, "redlock", name);
    const handles = stores.map((store) => store.handle);
    this.#request = ["redlock", name, handles.length, ...handles, ...optionArgs(options)];
  }

  tryAcquire(options: WaitOptions = {}): Promise<HeldRedlock | null> {
    const library = { channel: this.channel, handle: LIBRARY };
    return attempt(library, this.#request, options, (lock) => new HeldRedlock(lock));
  }
}

import { Channel, type Log } from "./channel.js";
import { Client, Commands } from "./client.js";
import { UsageError } from "./errors.js";
import { directiveArgs, expectType, optionArgs } from "./options.js";
import { BloomFilter, type BloomFilterOptions } from "./recipes/bloom-filter.js";
import { Cache, type CacheOptions } from "./recipes/cache.js";
import { Lock, type LockOptions, Redlock, type RedlockOptions } from "./recipes/locks.js";
import {
  DelayQueue,
  type DelayQueueOptions,
  WorkQueue,
  type WorkQueueOptions,
} from "./recipes/queues.js";
import { RateLimiter, type RateLimiterOptions } from "./recipes/rate-limiter.js";
import type { Target } from "./recipes/recipe.js";
import { RunOnce, type RunOnceOptions } from "./recipes/run-once.js";
import { Semaphore, type SemaphoreOptions } from "./recipes/semaphore.js";
import { type Arg, decodeText } from "./resp.js";

export interface OpenOptions {
  /** Lines of redis.conf, for a server that runs in this process. */
  directives?: readonly string[];
  /** A TCP port on 127.0.0.1 for that server. Zero picks a free one; by default there is none. */
  port?: number;
  /** Receives that server's log. */
  log?: Log;
  /** In milliseconds (5 s), for a server in another process. */
  connectTimeout?: number;
  /** In milliseconds (10 s), for each reply from another process. */
  callTimeout?: number;
  /** Leaves connecting to the first call, for a server that may be down now. */
  lazy?: boolean;
}

const targets = new WeakMap<Store, Target>();

/**
 * The data at one URL. Its calls share a pool of connections, so those that would leave state on
 * one, such as `SELECT` or `SUBSCRIBE`, need `connect`.
 */
export class Store extends Commands {
  readonly #target: Target;

  /** @internal */
  constructor(target: Target) {
    super();
    this.#target = target;
    targets.set(this, target);
  }

  /** A connection of the caller's own. */
  async connect(): Promise<Client> {
    const { channel, handle } = this.#target;
    return new Client(channel, await channel.make(handle, ["connect"]));
  }

  /** An address for any Redis client. For `memory:` this opens a port on 127.0.0.1. */
  async url(): Promise<string> {
    return decodeText(await this.send(["url"])) as string;
  }

  /** Makes a backup now, and gives its path. */
  async backup(): Promise<string> {
    return decodeText(await this.send(["backup"])) as string;
  }

  /** Replaces all the data with that of a backup. */
  async restore(path: string): Promise<void> {
    await this.send(["restore", path]);
  }

  /** Releases its locks and permits, and saves the data if this process holds it. */
  close(): Promise<void> {
    return this.#target.channel.close(this.#target.handle);
  }

  lock(name: string, options: LockOptions = {}): Lock {
    return new Lock(this.#target, name, options);
  }

  semaphore(name: string, options: SemaphoreOptions): Semaphore {
    return new Semaphore(this.#target, "semaphore", name, options);
  }

  rateLimiter(name: string, options: RateLimiterOptions): RateLimiter {
    return new RateLimiter(this.#target, "rate_limiter", name, options);
  }

  runOnce(name: string, options: RunOnceOptions = {}): RunOnce {
    return new RunOnce(this.#target, "run_once", name, options);
  }

  delayQueue(name: string, options: DelayQueueOptions = {}): DelayQueue {
    return new DelayQueue(this.#target, "delay_queue", name, options);
  }

  workQueue(name: string, options: WorkQueueOptions = {}): WorkQueue {
    return new WorkQueue(this.#target, "work_queue", name, options);
  }

  cache(name: string, options: CacheOptions = {}): Cache {
    return new Cache(this.#target, "cache", name, options);
  }

  bloomFilter(name: string, options: BloomFilterOptions): BloomFilter {
    return new BloomFilter(this.#target, "bloom_filter", name, options);
  }

  protected send(request: readonly Arg[]): Promise<Buffer> {
    return this.#target.channel.request(this.#target.handle, request);
  }
}

/** Opens `"memory:"`, `"file:<folder>"`, or the URL of a server such as `"redis://host:6379"`. */
export async function open(url: string | URL, options: OpenOptions = {}): Promise<Store> {
  const address = url instanceof URL ? url.href : url;
  expectType("the URL", address, "string");
  expectType("the options", options, "object");
  const { directives = [], log, ...others } = options;
  const args = ["open", address, ...directiveArgs(directives), ...optionArgs(others)];
  const channel = new Channel("store", log);
  return new Store({ channel, handle: await channel.open(args) });
}

/** A lock that is held on a majority of independent servers, one for each store. */
export function redlock(stores: readonly Store[], name: string, options: RedlockOptions = {}) {
  expectType("the stores", stores, "an array");
  const [first, ...others] = stores.map((store) => {
    const target = targets.get(store);
    if (!target) throw new TypeError("a Redlock takes the stores that open() gives");
    return target;
  });
  if (!first) throw new UsageError("a Redlock needs at least one store");
  return new Redlock([first, ...others], name, options);
}

import type { Channel, RequestOptions } from "../channel.js";
import { ConnectionError } from "../errors.js";
import { expectType, optionArgs } from "../options.js";
import { type Arg, decodeBytes, type Reply } from "../resp.js";

/** An object of the C API, and the way to it. */
export interface Target {
  channel: Channel;
  handle: number;
}

export async function ask(
  { channel, handle }: Target,
  request: readonly Arg[],
  options?: RequestOptions,
): Promise<Reply<Buffer>> {
  return decodeBytes(await channel.request(handle, request, options));
}

export function textOf(reply: Reply<Buffer> | undefined): string {
  return (reply as Buffer | string).toString();
}

/** Runs `work` with something that is held, and then releases it. */
export async function holding<Held extends AsyncDisposable, T>(
  held: Held,
  work: (held: Held) => T | PromiseLike<T>,
): Promise<T> {
  try {
    return await work(held);
  } finally {
    await held[Symbol.asyncDispose]();
  }
}

/** Finishes a cache's load or a RunOnce's claim with the text that `work` gives. */
export async function finishWith(
  claim: Target,
  work: () => string | PromiseLike<string>,
): Promise<[own: string, finished: Reply<Buffer>]> {
  try {
    const result = await work();
    expectType("the result", result, "string");
    return [result, await ask(claim, ["finish", result])];
  } finally {
    await claim.channel.free(claim.handle);
  }
}

const unreachable = new FinalizationRegistry<Target>(({ channel, handle }) => {
  void channel.free(handle);
});

/**
 * A recipe's object in the library. It is made at once, or again at the next call if that failed.
 * It is freed by `close`, with its store, or by the garbage collector.
 */
export abstract class Recipe implements AsyncDisposable {
  protected readonly channel: Channel;
  readonly #identity: readonly string[];
  readonly #make: () => Promise<number>;
  #handle: Promise<number> | undefined;
  #closed = false;

  /** @internal */
  constructor({ channel, handle }: Target, kind: string, name: string, options: object) {
    expectType("the name", name, "string");
    const request = [kind, name, ...optionArgs(options)];
    this.channel = channel;
    this.#identity = [kind, name];
    this.#make = () => channel.make(handle, request);
    this.handle().catch(() => undefined);
  }

  /** Ends this object's waits. Its data stays. */
  async close(): Promise<void> {
    this.#closed = true;
    const handle = await this.#handle?.catch(() => undefined);
    if (handle !== undefined) await this.channel.free(handle);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  protected handle(): Promise<number> {
    if (this.#closed) return Promise.reject(new ConnectionError("the recipe is closed"));
    return (this.#handle ??= this.#make().then(
      (handle) => {
        unreachable.register(this, { channel: this.channel, handle });
        return handle;
      },
      (error: unknown) => {
        this.#handle = undefined;
        throw error;
      },
    ));
  }

  /** For a wait with no limit. `key` tells apart the things of one recipe that are waited for. */
  protected inTurn<T>(key: string, signal: AbortSignal | undefined, wait: () => Promise<T>) {
    return this.channel.turns.take(JSON.stringify([...this.#identity, key]), signal, wait);
  }

  protected async ask(request: readonly Arg[], options?: RequestOptions): Promise<Reply<Buffer>> {
    const target = { channel: this.channel, handle: await this.handle() };
    return ask(target, request, { ...options, owner: this });
  }
}

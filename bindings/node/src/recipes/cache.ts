import {
  type AbortOptions,
  expectOptions,
  expectType,
  timeoutArg,
  type WaitOptions,
} from "../options.js";
import type { Arg } from "../resp.js";
import { ask, finishWith, Recipe, textOf } from "./recipe.js";

/** Times are in milliseconds. */
export interface CacheOptions {
  /** How long an entry is kept (5 minutes). */
  ttl?: number;
  /** After this long, a load or an update is taken to have died (10 s). */
  sourceTimeout?: number;
  /** Make it longer than the lag of any replica that loaders read (1 s). */
  secondDeleteDelay?: number;
  deleteBeforeWrite?: boolean;
}

/** A cache in front of some source of truth. What `load` and `update` throw is passed on. */
export class Cache extends Recipe {
  /** The entry; on a miss, what `load` gives. One caller at a time loads a key. */
  async get(
    key: Arg,
    load: () => string | PromiseLike<string>,
    options: AbortOptions = {},
  ): Promise<string> {
    expectType("the loader", load, "function");
    expectOptions(options, ["signal"]);
    const found = await this.ask(["get", key], { makes: true, waits: true, ...options });
    if (typeof found !== "number") return textOf(found);
    const [value] = await finishWith({ channel: this.channel, handle: found }, load);
    return value;
  }

  /** Calls `update` to change the source, deletes the entry, and schedules a second delete. */
  async write<T>(key: Arg, update: () => T | PromiseLike<T>): Promise<T> {
    expectType("the update", update, "function");
    const handle = (await this.ask(["write", key], { makes: true })) as number;
    try {
      const result = await update();
      await ask({ channel: this.channel, handle }, ["finish"]);
      return result;
    } finally {
      await this.channel.free(handle);
    }
  }

  /** Carries out the deletes that are due, waiting up to `timeout` for one, and counts them. */
  async sweep(options: WaitOptions = {}): Promise<number> {
    const request = ["sweep", timeoutArg(options)];
    return (await this.ask(request, { waits: true, signal: options.signal })) as number;
  }
}

import { type AbortOptions, expectOptions, timeoutArg, type WaitOptions } from "../options.js";
import type { Arg } from "../resp.js";
import { Recipe } from "./recipe.js";

export interface RateLimiterOptions {
  /** The most that one key is allowed in any span of `window`. */
  limit: number;
  /** In milliseconds (1 s). */
  window?: number;
}

export interface RateDecision {
  allowed: boolean;
  /** How much more the key would be allowed now. */
  remaining: number;
  /** After a refusal: the milliseconds until the same cost fits. */
  retryAfter: number;
}

/** An exact sliding window for each key. A refusal counts for nothing. */
export class RateLimiter extends Recipe {
  /** Counts `cost` (1) against the key if it fits, waiting up to `timeout` (zero) for that. */
  async tryAcquire(key: Arg, options: WaitOptions & { cost?: number } = {}): Promise<RateDecision> {
    expectOptions(options, ["cost", "timeout", "signal"]);
    const { cost = 1, ...wait } = options;
    const request = ["acquire", key, cost, timeoutArg(wait)];
    const decision = await this.ask(request, { waits: true, signal: wait.signal });
    const [allowed, remaining, retryAfter] = decision as [boolean, number, number];
    return { allowed, remaining, retryAfter };
  }

  /** Waits for as long as it takes. */
  async acquire(key: Arg, options: AbortOptions & { cost?: number } = {}): Promise<void> {
    expectOptions(options, ["cost", "signal"]);
    const wait = () => this.tryAcquire(key, { ...options, timeout: Infinity });
    await this.inTurn(String(key), options.signal, wait);
  }
}

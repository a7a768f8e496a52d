import {
  type AbortOptions,
  expectOptions,
  expectType,
  timeoutArg,
  type WaitOptions,
} from "../options.js";
import { Lease, type LeaseOptions } from "./lease.js";
import { holding, Recipe } from "./recipe.js";

export interface SemaphoreOptions extends LeaseOptions {
  /** How many may hold it at once. */
  permits: number;
}

/** At most so many holders at a time, each with a lease. */
export class Semaphore extends Recipe {
  /** Null if no permit comes free within `timeout`, which is zero by default. */
  async tryAcquire(options: WaitOptions = {}): Promise<Lease | null> {
    const request = ["acquire", timeoutArg(options)];
    const handle = await this.ask(request, { makes: true, waits: true, signal: options.signal });
    return typeof handle === "number" ? new Lease({ channel: this.channel, handle }) : null;
  }

  /** Waits for as long as it takes. */
  async acquire(options: AbortOptions = {}): Promise<Lease> {
    expectOptions(options, ["signal"]);
    const wait = () => this.tryAcquire({ ...options, timeout: Infinity });
    return (await this.inTurn("", options.signal, wait)) as Lease;
  }

  /** Holds a permit while `work` runs. */
  async run<T>(work: (permit: Lease) => T | PromiseLike<T>, options?: AbortOptions): Promise<T> {
    expectType("the work", work, "function");
    return holding(await this.acquire(options), work);
  }

  /** How many permits are free now. */
  async available(): Promise<number> {
    return (await this.ask(["available"])) as number;
  }
}

import type { Arg } from "../resp.js";
import { ask, type Target } from "./recipe.js";

export interface LeaseOptions {
  /** How long it outlives a holder that dies or does not renew it, in milliseconds (30 s). */
  lease?: number;
  /** Whether the lease is renewed while it is held. By default it is, unless `lease` is given. */
  autoRenew?: boolean;
}

/** One holding of a lock or a permit. It lasts until `release`, or until its store is closed. */
export class Lease implements AsyncDisposable {
  readonly #target: Target;
  #released = false;

  /** @internal */
  constructor(target: Target) {
    this.#target = target;
  }

  /** Leaves at least one lease from now. False if it is no longer held. */
  async extend(): Promise<boolean> {
    return (await this.ask(["extend"])) === true;
  }

  /** True only if the server confirms that the lease lasted until now. */
  async release(): Promise<boolean> {
    const answer = this.ask(["release"]);
    this.#released = true;
    try {
      return (await answer) === true;
    } finally {
      await this.#target.channel.free(this.#target.handle);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.release();
  }

  /** Null once it is released, which closing its store does too. */
  protected async ask(request: readonly Arg[]) {
    return this.#released || this.#target.channel.closed ? null : ask(this.#target, request);
  }
}

import { type AbortOptions, expectOptions, expectType } from "../options.js";
import type { Arg } from "../resp.js";
import type { LeaseOptions } from "./lease.js";
import { finishWith, Recipe, textOf } from "./recipe.js";

export interface RunOnceOptions extends LeaseOptions {
  /** How long a key's result is kept, in milliseconds (24 hours). */
  retention?: number;
}

/** Runs a piece of work once for each key, and gives its result to all who ask with that key. */
export class RunOnce extends Recipe {
  /** While one caller runs the work, the others wait. If it throws, the next caller runs it. */
  async run(
    key: Arg,
    work: () => string | PromiseLike<string>,
    options: AbortOptions = {},
  ): Promise<string> {
    expectType("the work", work, "function");
    expectOptions(options, ["signal"]);
    const found = await this.ask(["claim", key, -1], { makes: true, waits: true, ...options });
    if (typeof found !== "number") return textOf(found);
    const [, result] = await finishWith({ channel: this.channel, handle: found }, work);
    return textOf(result);
  }

  /** Deletes the key's result, so that its work runs again. */
  async forget(key: Arg): Promise<void> {
    await this.ask(["forget", key]);
  }
}

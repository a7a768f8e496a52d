import { expectType } from "../options.js";
import type { Arg } from "../resp.js";
import { Recipe } from "./recipe.js";

export interface BloomFilterOptions {
  /** The number of items up to which the error rate holds. */
  capacity: number;
  /** The chance that an item which was never added seems to be there (0.01). */
  errorRate?: number;
}

/** A set that takes about ten bits an item at an error rate of 1%. It cannot remove one. */
export class BloomFilter extends Recipe {
  /** True if the item is new, to one caller only. */
  async add(item: Arg): Promise<boolean> {
    return (await this.addAll([item])).includes(true);
  }

  async mayContain(item: Arg): Promise<boolean> {
    return (await this.mayContainEach([item])).includes(true);
  }

  addAll(items: readonly Arg[]): Promise<boolean[]> {
    return this.#each("add", items);
  }

  mayContainEach(items: readonly Arg[]): Promise<boolean[]> {
    return this.#each("may_contain", items);
  }

  /** Adds all that is in a filter with the same options, which may be in another store. */
  async merge(other: BloomFilter): Promise<void> {
    if (!(other instanceof BloomFilter)) throw new TypeError("only a BloomFilter can be merged");
    const target = await this.handle();
    await this.channel.request(target, ["merge", await other.handle()], { owner: [this, other] });
  }

  async #each(method: string, items: readonly Arg[]): Promise<boolean[]> {
    expectType("the items", items, "an array");
    return items.length === 0 ? [] : ((await this.ask([method, ...items])) as boolean[]);
  }
}

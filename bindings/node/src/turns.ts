/**
 * Lets one task at a time wait for each thing. A release wakes all who wait on the server, so n
 * tasks of one program that waited there together would make n² attempts.
 */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>();

  /** Calls `wait` once the earlier calls with this key have ended. */
  async take<T>(key: string, signal: AbortSignal | undefined, wait: () => Promise<T>): Promise<T> {
    signal?.throwIfAborted();
    const earlier = this.#last.get(key);
    const result = earlier ? untilAborted(earlier, signal).then(wait) : wait();
    const last = Promise.allSettled([earlier, result]).then(() => {
      if (this.#last.get(key) === last) this.#last.delete(key);
    });
    this.#last.set(key, last);
    return result;
  }
}

async function untilAborted(earlier: Promise<unknown>, signal: AbortSignal | undefined) {
  let abort!: () => void;
  const aborted = new Promise<void>((resolve) => (abort = resolve));
  signal?.addEventListener("abort", abort);
  await Promise.race([earlier, aborted]);
  signal?.removeEventListener("abort", abort);
  signal?.throwIfAborted();
}

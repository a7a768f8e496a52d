import { Duplex } from "node:stream";
import type { Channel } from "./channel.js";
import { decodeBytes } from "./resp.js";

// Taken now, since a test may replace it with a fake.
const nextTurn = setImmediate;

/** A stream of RESP to a server in this process, in place of a socket. */
class Pipe extends Duplex {
  readonly #channel: Channel;
  readonly #handle: number;
  #looksSoon = false;
  #isWatched = false;

  constructor(channel: Channel, handle: number) {
    super();
    this.#channel = channel;
    this.#handle = handle;
    this.#lookSoon();
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  override _read(): void {
    // Output is pushed as it comes.
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    this.#orEnd(() => this.#channel.requestNow(this.#handle, ["write", chunk]));
    done();
    this.#lookSoon();
  }

  override _final(done: () => void): void {
    done();
    nextTurn(() => {
      this.#look();
      this.destroy();
    });
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    void this.#channel.free(this.#handle);
    done(error);
  }

  /** Not at once, so that a loop of commands leaves timers their turn. */
  #lookSoon(): void {
    if (this.#looksSoon) return;
    this.#looksSoon = true;
    nextTurn(() => {
      this.#looksSoon = false;
      if (this.#look()) this.#lookSoon();
      else void this.#watch();
    });
  }

  /** For what comes unasked or late: messages, the replies of blocked commands, and the end. */
  async #watch(): Promise<void> {
    if (this.#isWatched || this.destroyed) return;
    this.#isWatched = true;
    try {
      await this.#channel.request(this.#handle, ["wait", -1], { waits: true });
    } catch {
      this.destroy();
    }
    this.#isWatched = false;
    this.#lookSoon();
  }

  /** True if it has found output. */
  #look(): boolean {
    const reply = this.#orEnd(() => this.#channel.requestNow(this.#handle, ["read"]));
    const bytes = reply && decodeBytes(reply);
    if (!Buffer.isBuffer(bytes)) this.destroy();
    if (!Buffer.isBuffer(bytes) || bytes.length === 0) return false;
    this.push(bytes);
    return true;
  }

  /** A request fails only once the server is closed, which a socket's user sees as the end. */
  #orEnd(request: () => Buffer): Buffer | undefined {
    try {
      if (!this.destroyed) return request();
    } catch {
      this.destroy();
    }
    return undefined;
  }
}

/** A class for ioredis's `Connector` option, whose connections are pipes to this server. */
export function connectorFor(channel: Channel, server: number): unknown {
  return class {
    #pipe: Pipe | undefined;

    check(): boolean {
      return true;
    }

    async connect(): Promise<Pipe> {
      this.#pipe = new Pipe(channel, channel.makeNow(server, ["pipe"]));
      return Promise.resolve(this.#pipe);
    }

    disconnect(): void {
      this.#pipe?.end();
    }
  };
}

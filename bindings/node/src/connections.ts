import type { Channel } from "./channel.js";
import { type Command, sendAsCalls } from "./client.js";
import { ConnectionError } from "./errors.js";
import type { Arg } from "./resp.js";

const BLOCKING = /^(b[lr]pop|brpoplpush|blmove|b[lz]mpop|bzpopm(in|ax)|wait|waitaof)$/i;

function text(arg: Arg | undefined): string {
  return (typeof arg === "object" ? Buffer.from(arg) : (arg ?? "")).toString().toLowerCase();
}

function mayBlock(command: Command): boolean {
  const name = text(command[0]);
  if (name.startsWith("xread")) return command.some((arg) => text(arg) === "block");
  return BLOCKING.test(name) || (name === "inlay" && text(command[1]) === "wait");
}

interface Shared {
  handle: number;
  /** Whether its database, protocol or user may differ from a new connection's. */
  customised: boolean;
  inTransaction: boolean;
  last: Promise<unknown>;
}

/**
 * The in-process connections behind a server's own calls. Requests start in the order in which they
 * were made. Commands share one connection, which is made again after it is lost. A command that
 * may block gets one of its own, so that a later call can end its wait, unless it depends on the
 * state of the shared one.
 */
export class Connections {
  readonly #channel: Channel;
  readonly #server: number;
  #shared: Shared | undefined;
  #started: Promise<unknown> = Promise.resolve();

  constructor(channel: Channel, server: number) {
    this.#channel = channel;
    this.#server = server;
  }

  send(request: readonly Arg[], commands: readonly Command[]): Promise<Buffer> {
    return this.#inOrder(async () => {
      const only = request[0] === "call" ? commands[0] : undefined;
      const plain = !this.#shared?.customised && !this.#shared?.inTransaction;
      if (plain && only && mayBlock(only)) return this.#startAlone(request);
      this.#shared ??= {
        handle: await this.connect(),
        customised: false,
        inTransaction: false,
        last: Promise.resolve(),
      };
      return { reply: this.#sendShared(this.#shared, request, commands) };
    });
  }

  /** Runs an `INLAY` command on a new connection, which faults and outages leave alone. */
  control(args: readonly Arg[]): Promise<Buffer> {
    return this.#inOrder(() => this.#startAlone(["call", "INLAY", ...args]));
  }

  /** Makes the next call start on a new connection, for when the server drops its clients. */
  async renew(): Promise<void> {
    const shared = await this.#inOrder(() => {
      const old = this.#shared;
      this.#shared = undefined;
      return Promise.resolve({ reply: Promise.resolve(old) });
    });
    if (shared) await shared.last.then(() => this.#channel.free(shared.handle));
  }

  connect(): Promise<number> {
    return this.#channel.make(this.#server, ["connect"]);
  }

  close(): Promise<void> {
    return this.#inOrder(() => Promise.resolve({ reply: this.#channel.close(this.#server) }));
  }

  async #inOrder<T>(start: () => Promise<{ reply: Promise<T> }>): Promise<T> {
    const started = this.#started.then(start);
    this.#started = started.catch(() => undefined);
    return (await started).reply;
  }

  async #startAlone(request: readonly Arg[]) {
    const handle = await this.connect();
    const reply = this.#channel.request(handle, request);
    return { reply: reply.finally(() => this.#channel.free(handle)) };
  }

  async #sendShared(shared: Shared, request: readonly Arg[], commands: readonly Command[]) {
    const reply = sendAsCalls(request, commands, (each) =>
      this.#channel.request(shared.handle, each),
    );
    shared.last = reply.catch(() => undefined);
    for (const command of commands) noteState(shared, command);
    try {
      return await reply;
    } catch (error) {
      if (error instanceof ConnectionError && this.#shared === shared) {
        this.#shared = undefined;
        void shared.last.then(() => this.#channel.free(shared.handle));
      }
      throw error;
    }
  }
}

function noteState(shared: Shared, command: Command): void {
  const name = text(command[0]);
  if (["select", "hello", "auth"].includes(name)) shared.customised = true;
  if (["exec", "discard", "reset"].includes(name)) shared.inTransaction = false;
  if (name === "multi") shared.inTransaction = true;
  if (name === "reset") shared.customised = false;
}

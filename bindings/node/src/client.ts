import type { Channel } from "./channel.js";
import { ConnectionError, UsageError } from "./errors.js";
import { expectType, timeoutArg, type WaitOptions } from "./options.js";
import { type Arg, decodeBytes, decodeText, encode, type Reply } from "./resp.js";

export type Command = readonly [name: string, ...args: Arg[]];

/**
 * Sends a pipeline as separate calls, and gives the same value. A fault can hold a call to an
 * in-process server for ever, and a whole pipeline would wait for it on the channel's thread.
 */
export async function sendAsCalls(
  request: readonly Arg[],
  commands: readonly Command[],
  send: (request: readonly Arg[]) => Promise<Buffer>,
): Promise<Buffer> {
  if (request[0] !== "pipeline") return send(request);
  encode(request); // An argument of the wrong type must stop all of the commands.
  const replies = await Promise.all(commands.map((command) => send(["call", ...command])));
  return Buffer.concat([Buffer.from(`*${replies.length}\r\n`), ...replies]);
}

/** What a server, a store and a client have in common. */
export abstract class Commands implements AsyncDisposable {
  /** Runs a command. Strings in its reply are read as UTF-8, and an error rejects. */
  async call(...command: Command): Promise<Reply> {
    return decodeText(await this.send(["call", ...command], [command]));
  }

  /** As `call`, but strings in the reply are `Buffer`s. */
  async callBuffer(...command: Command): Promise<Reply<Buffer>> {
    return decodeBytes(await this.send(["call", ...command], [command]));
  }

  /** Runs the commands in order on one connection. An error is a `ReplyError` in the result. */
  async pipeline(commands: readonly Command[]): Promise<Reply[]> {
    expectType("the commands", commands, "an array");
    for (const command of commands) {
      expectType("a command", command, "an array");
      if (command.length < 1) throw new UsageError("a command of a pipeline is empty");
    }
    const args = commands.flatMap((command) => [command.length, ...command]);
    return decodeText(await this.send(["pipeline", ...args], commands)) as Reply[];
  }

  /** Calls that still wait, and later ones, reject. Closing again does nothing more. */
  abstract close(): Promise<void>;

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  protected abstract send(request: readonly Arg[], commands: readonly Command[]): Promise<Buffer>;
}

/** One connection, for `WATCH`, `SUBSCRIBE` and the like. It runs its calls in order. */
export class Client extends Commands {
  readonly #channel: Channel;
  readonly #handle: number;
  #closing: Promise<void> | undefined;

  /** @internal */
  constructor(channel: Channel, handle: number) {
    super();
    this.#channel = channel;
    this.#handle = handle;
  }

  /** The next message, or null after `timeout` of real time. By default there is no limit. */
  async receive(options: WaitOptions = {}): Promise<Reply[] | string | null> {
    const value = await this.#request(["receive", timeoutArg(options, Infinity)], options.signal);
    return decodeText(value) as Reply[] | string | null;
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#channel.free(this.#handle));
  }

  protected send(request: readonly Arg[], commands: readonly Command[]): Promise<Buffer> {
    if (this.#channel.kind === "store") return this.#request(request);
    return sendAsCalls(request, commands, (each) => this.#request(each));
  }

  async #request(request: readonly Arg[], signal?: AbortSignal): Promise<Buffer> {
    if (this.#closing) throw new ConnectionError("the client is closed");
    return this.#channel.request(this.#handle, request, { waits: true, signal });
  }
}

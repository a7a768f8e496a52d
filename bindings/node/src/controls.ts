import { types } from "node:util";
import { Commands } from "./client.js";
import type { Connections } from "./connections.js";
import { ReplyError, TimeoutError, UsageError } from "./errors.js";
import { type Fault, faultArgs, type FaultKind, type FaultOptions, kindNamed } from "./faults.js";
import { Nodes } from "./nodes.js";
import { expectOptions, expectType, milliseconds } from "./options.js";
import { type Arg, decodeText, fieldsOf, type Reply } from "./resp.js";

export interface LoggedCommand {
  args: string[];
  /** On one line, such as `OK` or `(nil)`. Null while there is none. */
  reply: string | null;
  /** When it arrived, on the server's clock, in Unix milliseconds. */
  time: number;
  clientId: number;
  clientName: string;
  db: number;
  /** The fault that hit it. */
  fault: { id: number; kind: FaultKind } | null;
}

function loggedCommand(entry: Reply): LoggedCommand {
  const fields = fieldsOf(entry);
  const kind = kindNamed(fields.fault as string);
  return {
    args: fields.args as string[],
    reply: fields.reply as string | null,
    time: fields.time as number,
    clientId: fields["client-id"] as number,
    clientName: fields["client-name"] as string,
    db: fields.db as number,
    fault: kind ? { id: fields["fault-id"] as number, kind } : null,
  };
}

/** A server's clock, faults, outages and state. Spans are in milliseconds. */
export abstract class TestControls extends Commands {
  /** For a server that was started with `topology` or `replicas`. */
  readonly nodes = new Nodes(
    (...args) => this.#control(...args),
    (...args) => this.#dropping(...args),
  );
  readonly #connections: Connections;
  #tick: ((span: number) => unknown) | undefined;

  /** @internal */
  constructor(connections: Connections) {
    super();
    this.#connections = connections;
  }

  /** The server's time, in Unix milliseconds. */
  async now(): Promise<number> {
    return (await this.#control("CLOCK", "GET")) as number;
  }

  async freeze(): Promise<void> {
    await this.#control("CLOCK", "FREEZE");
  }

  async resume(): Promise<void> {
    await this.#control("CLOCK", "RESUME");
  }

  /** Moves the clock forwards. When it resolves, everything that came due has happened. */
  async advance(span: number): Promise<void> {
    const whole = milliseconds("the span", span);
    await this.#control("CLOCK", "ADVANCE", whole);
    await this.#tick?.(whole);
  }

  async setTime(time: Date | number): Promise<void> {
    const unix = milliseconds("the time", types.isDate(time) ? time.getTime() : time);
    await this.#control("CLOCK", "SET", unix);
  }

  /**
   * Freezes the server's clock at `Date.now()`. Until `reset`, `advance` then also calls `tick`,
   * which should move the app's fake timers by that span.
   */
  async linkClock(tick: (span: number) => unknown): Promise<void> {
    expectType("tick", tick, "function");
    await this.freeze();
    await this.setTime(Date.now());
    this.#tick = tick;
  }

  async addFault(options: FaultOptions): Promise<Fault> {
    return this.#fault(await this.#control("FAULT", "ADD", ...faultArgs(options), "WITHID"));
  }

  /** Those that are neither used up nor removed. */
  async faults(): Promise<Fault[]> {
    const list = (await this.#control("FAULT", "LIST", "FULL")) as Reply[];
    return list.map((entry) => this.#fault(fieldsOf(entry).id));
  }

  async clearFaults(): Promise<void> {
    await this.#control("FAULT", "CLEAR");
  }

  /** Closes every connection and takes no new one, for `duration` or until `endOutage`. */
  async beginOutage(options: { duration?: number; loseData?: boolean } = {}): Promise<void> {
    expectOptions(options, ["duration", "loseData"]);
    const { duration, loseData } = options;
    if (loseData && duration === undefined) {
      throw new UsageError("without a duration, give loseData to endOutage");
    }
    const length = duration === undefined ? "BEGIN" : milliseconds("duration", duration);
    await this.#dropping("OUTAGE", length, ...(loseData ? ["LOSEDATA"] : []));
  }

  async endOutage(options: { loseData?: boolean } = {}): Promise<void> {
    expectOptions(options, ["loseData"]);
    await this.#control("OUTAGE", "END", ...(options.loseData ? ["LOSEDATA"] : []));
  }

  async saveCheckpoint(name: string): Promise<void> {
    await this.#control("CHECKPOINT", "SAVE", name);
  }

  async restoreCheckpoint(name: string): Promise<void> {
    await this.#control("CHECKPOINT", "RESTORE", name);
  }

  /** Goes back to a new server's data, settings and clock, with no faults, checkpoints or log. */
  async reset(options: { dropClients?: boolean } = {}): Promise<void> {
    expectOptions(options, ["dropClients"]);
    this.#tick = undefined;
    await this.#dropping("RESET", ...(options.dropClients ? ["DROPCLIENTS"] : []));
  }

  /** From here on, the same commands make the same random choices. */
  async seed(seed: number | bigint): Promise<void> {
    await this.#control("SEED", seed);
  }

  /** Waits for clients that are blocked, paused or held by a fault, for up to `timeout` (10 s). */
  async waitForBlocked(count = 1, options: { timeout?: number } = {}): Promise<void> {
    await this.#wait(["BLOCKED", count], options);
  }

  /** Waits for subscribers, to `channel` if it is given, for up to `timeout` (10 s). */
  async waitForSubscribers(
    count = 1,
    options: { channel?: string; timeout?: number } = {},
  ): Promise<void> {
    expectOptions(options, ["channel", "timeout"]);
    const { channel, ...others } = options;
    const filter = channel === undefined ? [] : ["CHANNEL", channel];
    await this.#wait(["SUBSCRIBED", count, ...filter], others);
  }

  /** The latest commands, oldest first. */
  async commandLog(options: { handshake?: boolean } = {}): Promise<LoggedCommand[]> {
    expectOptions(options, ["handshake"]);
    const log = await this.#control(
      "LOG",
      "GET",
      "FULL",
      ...(options.handshake ? ["HANDSHAKE"] : []),
    );
    return (log as Reply[]).map(loggedCommand);
  }

  async clearCommandLog(): Promise<void> {
    await this.#control("LOG", "CLEAR");
  }

  /** Every key on a line, sorted, with its type, its time left and its value. */
  async dump(): Promise<string> {
    return (await this.#control("DUMP")) as string;
  }

  #fault(reply: Reply | undefined): Fault {
    const id = reply as number;
    return {
      id,
      hits: async () => (await this.#control("FAULT", "HITS", id)) as number,
      waitForHits: (count = 1, options = {}) => this.#wait(["HITS", count, "FAULT", id], options),
      remove: async () => (await this.#control("FAULT", "REMOVE", id)) === 1,
    };
  }

  async #wait(condition: readonly Arg[], options: { timeout?: number }): Promise<void> {
    expectOptions(options, ["timeout"]);
    const { timeout } = options;
    const limit = timeout === undefined ? [] : ["TIMEOUT", milliseconds("timeout", timeout)];
    await this.#control("WAIT", ...condition, ...limit);
  }

  /** For a control that may close the connection that `call` uses. */
  async #dropping(...args: Arg[]): Promise<Reply> {
    const [reply] = await Promise.all([this.#control(...args), this.#connections.renew()]);
    return reply;
  }

  async #control(...args: Arg[]): Promise<Reply> {
    try {
      return decodeText(await this.#connections.control(args));
    } catch (error) {
      if (!(error instanceof ReplyError)) throw error;
      const [code, reason] = error.message.split(/ (.*)/s);
      throw new (code === "TIMEOUT" ? TimeoutError : UsageError)(reason, { cause: error });
    }
  }
}

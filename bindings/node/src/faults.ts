import { UsageError } from "./errors.js";
import { expectOptions, milliseconds } from "./options.js";
import type { Arg } from "./resp.js";

/** A fault fires when all of the filters that it has match. */
export interface FaultFilters {
  /** A command, a subcommand or an ACL category: `get`, `client|list`, `@write`. */
  command?: string;
  /** A glob that any of the command's keys matches. */
  key?: string;
  /** The name from `CLIENT SETNAME`. */
  client?: string;
  /** Matches what scripts call, in place of what clients send. */
  inScript?: boolean;
  /** Lets this many matches pass first. */
  after?: number;
  /** Fires this often. Without it, it fires until it is removed. */
  times?: number;
  /** Fires for this share of the matches. */
  probability?: number;
  /** The same seed gives the same hits and jitter. */
  seed?: number;
}

export type FaultOptions = FaultFilters &
  (
    | { kind: "error"; text: string }
    | { kind: "delay" | "delayReply"; delay: number; jitter?: number }
    | { kind: "cutReply"; bytes: number }
    | { kind: "disconnect" | "blackHole" | "dropReply" }
  );

export type FaultKind = FaultOptions["kind"];

export interface Fault {
  readonly id: number;
  /** How often it has fired, also once it is used up or removed. */
  hits(): Promise<number>;
  /** Rejects with a `TimeoutError` after `timeout` (10 s) of real time. */
  waitForHits(count?: number, options?: { timeout?: number }): Promise<void>;
  /** False if it was already used up or removed. */
  remove(): Promise<boolean>;
}

/** The option that follows each kind on the wire. */
const KINDS: Record<FaultKind, string | null> = {
  error: "text",
  delay: "delay",
  delayReply: "delay",
  cutReply: "bytes",
  disconnect: null,
  blackHole: null,
  dropReply: null,
};

const VALUED = ["command", "key", "client", "after", "times", "probability", "seed", "jitter"];

export function kindNamed(name: string): FaultKind | undefined {
  return (Object.keys(KINDS) as FaultKind[]).find((kind) => kind.toUpperCase() === name);
}

/** The arguments of `INLAY FAULT ADD`. */
export function faultArgs(fault: FaultOptions): Arg[] {
  if (!Object.hasOwn(KINDS, fault.kind)) {
    throw new UsageError(`a fault's kind is one of ${Object.keys(KINDS).join(", ")}`);
  }
  const operand = KINDS[fault.kind];
  expectOptions(fault, ["kind", ...(operand ? [operand] : []), ...VALUED, "inScript"]);
  const values = fault as unknown as Partial<Record<string, Arg>>;
  const args: Arg[] = [fault.kind];
  if (operand) {
    const value = values[operand];
    if (value === undefined) throw new UsageError(`a '${fault.kind}' fault needs '${operand}'`);
    args.push(operand === "delay" ? milliseconds(operand, value as number) : value);
  }
  for (const name of VALUED) {
    if (values[name] !== undefined) args.push(name, values[name]);
  }
  return fault.inScript ? [...args, "INSCRIPT"] : args;
}

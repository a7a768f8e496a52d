import { UsageError } from "./errors.js";
import { type Arg, typeName } from "./resp.js";

export interface AbortOptions {
  /** Ends the wait, which then rejects with the signal's reason and has taken nothing. */
  signal?: AbortSignal;
}

export interface WaitOptions extends AbortOptions {
  /** How long to wait, in milliseconds. It may be `Infinity`. */
  timeout?: number;
}

export function expectType(name: string, value: unknown, type: string): void {
  if (typeName(value) !== type) {
    const article = { object: "an ", "an array": "" }[type] ?? "a ";
    throw new TypeError(`${name} must be ${article}${type}, not ${typeName(value)}`);
  }
}

/** Refuses a misspelt option, which would otherwise be ignored. */
export function expectOptions(options: object, known: readonly string[]): void {
  expectType("the options", options, "object");
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new UsageError(`there is no option '${unknown}'; the options are ${known.join(", ")}`);
  }
}

export function milliseconds(name: string, span: number): number {
  expectType(name, span, "number");
  if (!Number.isFinite(span) || span < 0) {
    throw new UsageError(`${name} must be zero or more milliseconds, not ${span}`);
  }
  return Math.ceil(span);
}

/** The C API's form of a wait's timeout. */
export function timeoutArg(options: WaitOptions, fallback = 0): number {
  expectOptions(options, ["timeout", "signal"]);
  const timeout = options.timeout ?? fallback;
  return timeout === Infinity ? -1 : milliseconds("timeout", timeout);
}

/** The C API's form of options: names and values in turn. It refuses those that it lacks. */
export function optionArgs(options: object): Arg[] {
  expectType("the options", options, "object");
  return Object.entries(options).flatMap(([name, value]: [string, Arg | boolean | undefined]) => {
    if (value === undefined) return [];
    const snakeCase = name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
    return [snakeCase, typeof value === "boolean" ? Number(value) : value];
  });
}

/** Lines of redis.conf, such as `"maxmemory 64mb"`. */
export function directiveArgs(lines: readonly string[]): Arg[] {
  expectType("directives", lines, "an array");
  return lines.flatMap((line) => ["directive", line]);
}

/** A line of redis.conf whose one value is `value`, whatever characters it holds. */
export function directive(name: string, value: string | number | boolean): string {
  if (typeof value === "boolean") return `${name} ${value ? "yes" : "no"}`;
  if (typeof value !== "number") expectType(name, value, "string");
  const escape = (character: string) => `\\x${Buffer.from(character).toString("hex")}`;
  return `${name} "${String(value).replace(/["\\]|[^ -\uffff]/g, escape)}"`;
}

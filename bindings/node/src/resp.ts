import { types } from "node:util";
import { InlayError, ReplyError } from "./errors.js";

/** An argument of a command. A string is sent as UTF-8. */
export type Arg = string | number | bigint | Uint8Array;

/**
 * An integer is a `bigint` only where a `number` cannot hold it. Booleans and maps appear after
 * `HELLO 3`. A `ReplyError` is a value only inside an array, as from `EXEC`.
 */
export type Reply<Text = string> =
  | Text
  | string
  | number
  | bigint
  | boolean
  | null
  | ReplyError
  | Reply<Text>[]
  | Map<Reply<Text>, Reply<Text>>;

export function typeName(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "an array" : typeof value;
}

export function encode(args: readonly unknown[]): Buffer {
  const parts: Uint8Array[] = [];
  let text = `*${args.length}\r\n`;
  for (const arg of args) {
    if (typeof arg === "string" || typeof arg === "number" || typeof arg === "bigint") {
      const word = String(arg);
      text += `$${Buffer.byteLength(word)}\r\n${word}\r\n`;
    } else if (types.isUint8Array(arg)) {
      parts.push(Buffer.from(`${text}$${arg.length}\r\n`), arg);
      text = "\r\n";
    } else {
      throw new TypeError(`an argument must be a string, a number or bytes, not ${typeName(arg)}`);
    }
  }
  const last = Buffer.from(text);
  return parts.length === 0 ? last : Buffer.concat([...parts, last]);
}

type ReadText<Text> = (data: Buffer, start: number, end: number) => Text;

/** Reads the one RESP3 value in `data`, and throws it if it is an error. */
function decode<Text>(data: Buffer, readText: ReadText<Text>): Reply<Text> {
  let at = 0;
  const next = (): Reply<Text> => {
    const type = String.fromCharCode(data.readUInt8(at));
    const end = data.indexOf("\r\n", at);
    const line = data.toString("utf8", at + 1, end);
    const size = Number(line);
    at = end + 2;
    switch (type) {
      case "+":
        return line;
      case "-":
        return new ReplyError(line);
      case ":":
      case "(":
        return Number.isSafeInteger(size) ? size : BigInt(line);
      case ",":
        return Number(line.replace("inf", "Infinity"));
      case "#":
        return line === "t";
      case "_":
        return null;
      case "$":
        at += size + 2;
        return readText(data, end + 2, at - 2);
      case "*":
      case "~":
      case ">":
        return Array.from({ length: size }, next);
      case "%":
        return new Map(Array.from({ length: size }, () => [next(), next()]));
      default:
        throw new InlayError(`a reply has the unknown type '${type}'`);
    }
  };
  const value = next();
  if (value instanceof ReplyError) throw value;
  return value;
}

export function decodeText(data: Buffer): Reply {
  return decode(data, (bytes, start, end) => bytes.toString("utf8", start, end));
}

export function decodeBytes(data: Buffer): Reply<Buffer> {
  return decode(data, (bytes, start, end) => bytes.subarray(start, end));
}

/** A RESP2 map, whose names and values alternate. */
export function fieldsOf(map: Reply): Partial<Record<string, Reply>> {
  const items = map as Reply[];
  return Object.fromEntries(
    items.flatMap((name, at) => (at % 2 === 0 ? [[name as string, items[at + 1]]] : [])),
  );
}

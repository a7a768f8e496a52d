// The server under test, which scripts/test-clients starts and names in INLAY_PORT.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Redis } from "ioredis";

assert.ok(process.env.INLAY_PORT, "INLAY_PORT is not set: run scripts/test-clients");
export const address = { host: "127.0.0.1", port: Number(process.env.INLAY_PORT) };

// A test that starts with a server as new. Its body gets `redis`, an ioredis connection, and
// `own(resource, close)`, which closes the resource when the test ends, the newest first.
export function serverTest(name, body) {
  test(name, { timeout: 30_000 }, async (context) => {
    const closers = [];
    context.after(async () => {
      for (const close of closers.reverse()) await close();
    });
    const own = (resource, close = "close") => {
      closers.push(() => resource[close]());
      return resource;
    };
    const redis = own(new Redis(address), "disconnect");
    await redis.call("INLAY", "RESET");
    await body({ redis, own });
  });
}

// Resolves to the arguments of each of the next `count` such events.
export function nextEvents(emitter, event, count) {
  return new Promise((resolve, reject) => {
    const seen = [];
    const listener = (...values) => {
      if (seen.push(values) < count) return;
      emitter.off(event, listener).off("error", reject);
      resolve(seen);
    };
    emitter.on(event, listener).on("error", reject);
  });
}

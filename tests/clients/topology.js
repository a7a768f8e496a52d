// Tests that start a topology of their own, from the binary that INLAY_SERVER names.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { Redis } from "ioredis";

const host = "127.0.0.1";

// The body gets `entry`, the address of the first node or of the sentinel; `inlay(...args)`, which
// runs a control; `nodes()`; and `own(resource, close)`, as in server.js.
export function topologyTest(name, topology, body) {
  test(name, { timeout: 60_000 }, async (context) => {
    const flags = `--topology ${topology} --replicas 1 --port 0 --enable-test-commands yes`;
    const server = spawn(
      process.env.INLAY_SERVER,
      `${flags} --exit-with-parent yes --loglevel warning`.split(" "),
      { stdio: ["ignore", "pipe", "inherit"] },
    );
    const closers = [() => Promise.all([once(server, "exit"), server.kill()])];
    context.after(async () => {
      for (const close of closers.reverse()) await close();
    });
    const own = (resource, close = "close") => {
      closers.push(() => resource[close]());
      return resource;
    };

    const [line] = await once(createInterface(server.stdout), "line");
    const ready = /ready port=(\d+)/.exec(line);
    assert.ok(ready, line);
    const entry = { host, port: Number(ready[1]) };
    const control = own(new Redis({ ...entry, protocol: 2 }), "disconnect");
    const inlay = (...args) => control.call("INLAY", ...args);
    const nodes = async () =>
      (await inlay("NODE", "LIST")).map((fields) =>
        Object.fromEntries(fields.flatMap((name, i) => (i % 2 ? [] : [[name, fields[i + 1]]]))),
      );
    await body({ entry, inlay, nodes, own });
  });
}

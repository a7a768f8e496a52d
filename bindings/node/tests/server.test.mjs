import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import * as inlay from "inlay";
import { newFolder, newServer, newStore } from "./fixtures.mjs";

const { ConnectionError, LoginRefusedError, ReplyError, StartError, UsageError, start } = inlay;

test("import and require give the same classes", () => {
  assert.equal(createRequire(import.meta.url)("inlay").ReplyError, ReplyError);
});

test("replies become JavaScript values", async (t) => {
  const server = await newServer(t);
  assert.equal(server.url, `redis://127.0.0.1:${server.port}`);
  assert.equal(await server.call("SET", "kéy", "välue\r\n😀"), "OK");
  assert.deepEqual(await server.call("MGET", "kéy", "missing"), ["välue\r\n😀", null]);
  assert.equal(await server.call("INCRBY", "n", 2 ** 53 - 1), 2 ** 53 - 1);
  assert.equal(await server.call("INCRBY", "n", 2n), 2n ** 53n + 1n);
  await assert.rejects(server.call("LPUSH", "n", "x"), {
    name: "ReplyError",
    message: /^WRONGTYPE/,
  });
});

test("RESP3 replies keep their types", async (t) => {
  const server = await newServer(t);
  assert.equal((await server.call("HELLO", 3)).get("proto"), 3);
  await server.call("ZADD", "z", -Infinity, "low", 1.5, "high");
  assert.deepEqual(await server.call("ZMSCORE", "z", "low", "high"), [-Infinity, 1.5]);
  assert.equal(await server.call("EVAL", "redis.setresp(3) return true", 0), true);
  assert.match(await server.call("INFO", "server"), /^# Server/);
});

test("bytes pass unchanged", async (t) => {
  const server = await newServer(t);
  const bytes = Buffer.from(Array.from({ length: 1 << 20 }, (_, i) => i));
  await server.call("MSET", "a", bytes, "b", new Uint8Array([1, 2, 3]).subarray(1), "c", "");
  const expected = [bytes, Buffer.from([2, 3]), Buffer.alloc(0)];
  assert.deepEqual(await server.callBuffer("MGET", "a", "b", "c"), expected);
});

test("a pipeline gives its errors as values", async (t) => {
  const server = await newServer(t);
  const [set, refusal, value] = await server.pipeline([
    ["SET", "k", "v"],
    ["INCR", "k"],
    ["GET", "k"],
  ]);
  assert.deepEqual([set, value], ["OK", "v"]);
  assert.ok(refusal instanceof ReplyError);
});

test("calls run in the order in which they are made", async (t) => {
  const server = await newServer(t);
  const counts = Array.from({ length: 2000 }, (_, i) => i + 1);
  assert.deepEqual(await Promise.all(counts.map(() => server.call("INCR", "n"))), counts);
});

test("blocked calls hold up neither other calls nor Node's thread pool", async (t) => {
  const server = await newServer(t);
  const items = Array.from({ length: 50 }, (_, i) => String(i));
  const pops = items.map(async () => (await server.call("BLPOP", "jobs", 0))[1]);
  await server.waitForBlocked(items.length);
  await readFile(new URL(import.meta.url));
  await server.call("RPUSH", "jobs", ...items);
  assert.deepEqual(await Promise.all(pops), items);
});

test("a blocking command sees the database and the transaction of earlier calls", async (t) => {
  const server = await newServer(t);
  await server.call("MULTI");
  assert.equal(await server.call("BLPOP", "jobs", 0), "QUEUED");
  assert.deepEqual(await server.call("EXEC"), [null]);
  await server.call("SELECT", 3);
  await server.call("RPUSH", "jobs", "a");
  assert.deepEqual(await server.call("BLPOP", "jobs", 1), ["jobs", "a"]);
});

test("the event loop turns while a script runs", async (t) => {
  const server = await newServer(t, { directives: ["busy-reply-threshold 1"] });
  const other = await newStore(t, server.url);
  const script = assert.rejects(server.call("EVAL", "while true do end", 0), /killed/);
  while ((await other.call("SCRIPT", "KILL").catch(() => null)) !== "OK");
  await script;
});

test("a client receives messages until it is closed", async (t) => {
  const server = await newServer(t);
  const client = await server.connect();
  await client.call("SUBSCRIBE", "news");
  assert.equal(await client.receive({ timeout: 0 }), null);
  const message = client.receive();
  await server.call("PUBLISH", "news", "hello");
  assert.deepEqual(await message, ["message", "news", "hello"]);

  const waiting = assert.rejects(client.receive(), ConnectionError);
  await client.close();
  await waiting;
  await assert.rejects(client.call("PING"), { message: "the client is closed" });
  assert.equal(await server.call("PUBLISH", "news", "anyone?"), 0);
});

test("closing ends blocked calls and refuses later ones", async () => {
  const server = await start();
  const client = await server.connect();
  const pop = assert.rejects(server.call("BLPOP", "jobs", 0), ConnectionError);
  await server.waitForBlocked();
  await Promise.all([server.close(), server[Symbol.asyncDispose](), pop]);
  for (const use of [
    server.call("PING"),
    server.advance(1),
    server.connect(),
    client.call("PING"),
  ].map((call) =>
    assert.rejects(call, { name: "ConnectionError", message: "the server is closed" }),
  )) {
    await use;
  }
  await client.close();
});

test("closed servers leave no thread or descriptor", async () => {
  const use = async () => {
    const server = await start();
    await server.call("PING");
    await server.close();
    await assert.rejects(start({ directives: ["no-such-directive 1"] }), StartError);
  };
  const held = () => readdirSync("/proc/self/task").length + readdirSync("/proc/self/fd").length;
  await use();
  const before = held();
  for (let i = 0; i < 20; i++) await use();
  assert.ok(held() < before + 10, `${before} before, ${held()} after`);
});

test("data is kept in a folder of any name", async (t) => {
  const dir = join(await newFolder(t), 'é "x"\\\nport 1');
  const first = await start({ dir });
  const written = first.call("SET", "k", "v");
  await first.close();
  assert.equal(await written, "OK");
  const second = await start({ dir });
  assert.equal(await second.call("GET", "k"), "v");
  await second.close();
  assert.ok(readdirSync(dir).includes("dump.rdb"));
});

test("options reach the server", async (t) => {
  const lines = [];
  const log = (...line) => lines.push(line);
  const server = await newServer(t, { password: "s3 cret", directives: ["maxmemory 64mb"], log });
  assert.deepEqual(await server.call("CONFIG", "GET", "maxmemory"), ["maxmemory", "67108864"]);
  await server.call("EVAL", "redis.log(redis.LOG_WARNING, 'hello')", 0);
  while (lines.length === 0) await server.call("PING");
  assert.deepEqual(lines.at(-1), ["warning", "hello"]);
  await assert.rejects(inlay.open(`redis://:wrong@127.0.0.1:${server.port}`), LoginRefusedError);
  await newStore(t, `redis://:s3%20cret@127.0.0.1:${server.port}`);
  await assert.rejects(start({ port: server.port }), StartError);
});

test("misuse rejects", async (t) => {
  const server = await newServer(t);
  for (const value of [undefined, null, true, {}, ["a"], Symbol("a")]) {
    await assert.rejects(server.call("SET", "k", value), TypeError);
    await assert.rejects(server.call(value), TypeError);
    await assert.rejects(server.advance(value), TypeError);
  }
  await assert.rejects(server.call(), UsageError);
  await assert.rejects(server.pipeline(["PING"]), TypeError);
  await assert.rejects(
    server.pipeline([
      ["SET", "k", 1],
      ["GET", null],
    ]),
    TypeError,
  );
  await assert.rejects(server.advance(-1), UsageError);
  await assert.rejects(server.advance(NaN), UsageError);
  await assert.rejects(start({ prot: 1 }), { name: "UsageError", message: /'prot'/ });
  await assert.rejects(start({ dir: {} }), TypeError);
  await assert.rejects(start({ directives: "maxmemory 1mb" }), TypeError);
  await assert.rejects(start(6379), TypeError);
  await assert.rejects(inlay.open("nonsense"), UsageError);
  await assert.rejects(inlay.open("memory:", { prot: 1 }), UsageError);
  assert.equal(await server.call("DBSIZE"), 0);
});

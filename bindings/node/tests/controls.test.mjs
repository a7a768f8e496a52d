import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { ConnectionError, TimeoutError, UsageError } from "inlay";
import { newServer } from "./fixtures.mjs";

test("the clock is frozen, set, moved and resumed", async (t) => {
  const server = await newServer(t);
  await server.freeze();
  await server.setTime(new Date("2030-01-01"));
  await server.call("SET", "k", "v", "PX", 100);
  await server.advance(99);
  assert.equal(await server.call("PTTL", "k"), 1);
  assert.equal(await server.now(), Date.parse("2030-01-01") + 99);
  await server.resume();
  while ((await server.call("EXISTS", "k")) === 1);
});

test("a control follows the calls that were made before it", async (t) => {
  const server = await newServer(t);
  const pop = server.call("BLPOP", "jobs", 60);
  await server.advance(61_000);
  assert.equal(await pop, null);
});

test("a linked clock moves fake timers until a reset", async (t) => {
  const server = await newServer(t);
  t.mock.timers.enable({ apis: ["Date", "setTimeout", "setImmediate"], now: 1e12 });
  await server.linkClock((ms) => t.mock.timers.tick(ms));
  await server.advance(500);
  assert.deepEqual([Date.now(), await server.now()], [1e12 + 500, 1e12 + 500]);
  await server.reset();
  await server.advance(500);
  assert.equal(Date.now(), 1e12 + 500);
});

test("a fault is filtered, counted and removed", async (t) => {
  const server = await newServer(t);
  const fault = await server.addFault({ kind: "error", text: "OOM no", key: "a*", after: 1 });
  const other = await server.addFault({ kind: "disconnect", client: "nobody" });
  await server.call("GET", "a");
  await server.call("GET", "b");
  await assert.rejects(server.call("GET", "a"), { message: "OOM no" });
  assert.deepEqual([await fault.remove(), await fault.remove()], [true, false]);
  assert.equal(await fault.hits(), 1);
  assert.deepEqual(
    (await server.faults()).map(({ id }) => id),
    [other.id],
  );
  await server.clearFaults();
  assert.deepEqual(await server.faults(), []);
});

test("a fault hits a script's inner call", async (t) => {
  const server = await newServer(t);
  await server.addFault({ kind: "error", text: "ERR inner", command: "incr", inScript: true });
  assert.equal(await server.call("INCR", "n"), 1);
  await assert.rejects(server.call("EVAL", "return redis.call('INCR', 'n')", 0), /inner/);
});

test("the same seed gives the same hits", async (t) => {
  const server = await newServer(t);
  const round = async () => {
    const fault = await server.addFault({
      kind: "error",
      text: "ERR x",
      probability: 0.5,
      seed: 7,
    });
    const replies = await server.pipeline(Array(64).fill(["PING"]));
    await fault.remove();
    return replies.map((reply) => reply === "PONG");
  };
  const first = await round();
  assert.deepEqual(await round(), first);
  assert.equal(new Set(first).size, 2);
});

test("only a delayed reply comes after its write", async (t) => {
  const server = await newServer(t);
  for (const [kind, value] of [
    ["delay", null],
    ["delayReply", "1"],
  ]) {
    const fault = await server.addFault({ kind, delay: 600_000, jitter: 10, command: "incr" });
    const client = await server.connect();
    const reply = client.call("INCR", "n").catch(() => {});
    await fault.waitForHits();
    assert.equal(await server.call("GET", "n"), value);
    await server.reset();
    await reply;
  }
});

test("a call in a black hole ends when the fault is removed", async (t) => {
  const server = await newServer(t);
  const fault = await server.addFault({ kind: "blackHole" });
  const lost = assert.rejects(server.call("SET", "k", "v"), ConnectionError);
  await fault.waitForHits();
  await fault.remove();
  await lost;
  assert.equal(await server.call("GET", "k"), null);
});

test("a pipeline that is held leaves the controls working", async (t) => {
  const server = await newServer(t);
  for (const caller of [await server.connect(), server]) {
    const fault = await server.addFault({ kind: "blackHole", command: "get" });
    const lost = assert.rejects(caller.pipeline([["PING"], ["GET", "k"]]), ConnectionError);
    await fault.waitForHits();
    await fault.remove();
    await lost;
  }
});

test("a reply is cut short", async (t) => {
  const server = await newServer(t);
  await server.addFault({ kind: "cutReply", bytes: 3 });
  const socket = connect(server.port, "127.0.0.1");
  socket.write("PING\r\n");
  assert.equal(await text(socket), "+PO");
});

test("an outage is ended early", async (t) => {
  const server = await newServer(t);
  await server.call("SET", "k", "v");
  await server.beginOutage({ duration: 600_000 });
  await assert.rejects(server.call("PING"), ConnectionError);
  await server.endOutage();
  assert.equal(await server.call("GET", "k"), "v");
  await server.beginOutage({ duration: 600_000, loseData: true });
  await server.endOutage({ loseData: true });
  assert.equal(await server.call("GET", "k"), null);
});

test("a reset can drop the clients", async (t) => {
  const server = await newServer(t);
  const socket = connect(server.port, "127.0.0.1");
  socket.write("SET k v\r\n");
  await once(socket, "data");
  assert.equal(await server.call("DBSIZE"), 1);
  await Promise.all([once(socket, "close"), server.reset({ dropClients: true })]);
  assert.equal(await server.call("DBSIZE"), 0);
});

test("a checkpoint and a seed repeat a run", async (t) => {
  const server = await newServer(t);
  await server.call("SADD", "s", ..."abcdefghijklmnop");
  await server.saveCheckpoint("full");
  const run = async () => {
    await server.restoreCheckpoint("full");
    await server.seed(1);
    return [await server.call("SPOP", "s", 8), await server.dump()];
  };
  const first = await run();
  assert.deepEqual(await run(), first);
  assert.match(first[1], /^db0 "s" set/);
});

test("the log has replies, times, names and faults", async (t) => {
  const server = await newServer(t);
  await server.freeze();
  await server.call("CLIENT", "SETNAME", "app");
  const { id } = await server.addFault({ kind: "dropReply", command: "incr" });
  await assert.rejects(server.call("INCR", "n"), ConnectionError);
  const [{ clientId, ...entry }, ...rest] = await server.commandLog();
  assert.ok(clientId > 0);
  const fault = { id, kind: "dropReply" };
  const time = await server.now();
  assert.deepEqual(entry, {
    args: ["INCR", "n"],
    reply: "1",
    time,
    clientName: "app",
    db: 0,
    fault,
  });
  assert.deepEqual(rest, []);
  assert.equal((await server.commandLog({ handshake: true }))[0].fault, null);
  await server.clearCommandLog();
  assert.deepEqual(await server.commandLog(), []);
});

test("a wait ends with its condition or its timeout", async (t) => {
  const server = await newServer(t);
  const subscribed = server.waitForSubscribers(1, { channel: "news" });
  await (await server.connect()).call("SUBSCRIBE", "news");
  await subscribed;
  await assert.rejects(server.waitForSubscribers(1, { channel: "x", timeout: 1 }), TimeoutError);
});

test("a node fails, recovers and takes over again", async (t) => {
  const server = await newServer(t, { replicas: 1 });
  const { nodes, port } = server;
  const states = async () => (await nodes.list()).map(({ role, failed }) => `${role} ${failed}`);
  await server.call("SET", "k", "v");
  await nodes.fail(port, { failover: false });
  assert.deepEqual(await states(), ["primary true", "replica false"]);
  await nodes.failOver((await nodes.replica()).port);
  await nodes.recover(port);
  assert.deepEqual(await states(), ["replica false", "primary false"]);
  await nodes.failOver(port, { loseWrites: true });
  assert.equal(await server.call("GETDEL", "k"), "v");
  await assert.rejects(nodes.primary(1), UsageError);
});

test("misuse of a control rejects", async (t) => {
  const server = await newServer(t);
  const faults = [
    { kind: "slow" },
    { kind: "error" },
    { kind: "disconnect", comand: "get" },
    { kind: "disconnect", command: "nosuch" },
  ];
  for (const fault of faults) await assert.rejects(server.addFault(fault), UsageError);
  await assert.rejects(server.restoreCheckpoint("none"), UsageError);
  await assert.rejects(server.endOutage(), UsageError);
  await assert.rejects(server.beginOutage({ loseData: true }), UsageError);
});

import assert from "node:assert/strict";
import { once } from "node:events";
import { after, beforeEach, test } from "node:test";
import { start } from "inlay";
import { Redis } from "ioredis";

const server = await start();
const redis = new Redis(server.url);
redis.on("error", () => {}); // It reconnects by itself.

beforeEach(() => server.reset());
after(() => redis.quit().then(() => server.close()));

test("a payment whose reply is lost is sent again, and made twice", async () => {
  const fault = await server.addFault({ kind: "dropReply", command: "decrby", times: 1 });
  assert.equal(await redis.decrby("balance", 10), -20);
  assert.equal(await fault.hits(), 1);
});

test("reads go on while writes are refused", async () => {
  await redis.set("mode", "open");
  await server.addFault({ kind: "error", text: "READONLY not a primary", command: "@write" });
  await assert.rejects(redis.set("mode", "closed"), /READONLY/);
  assert.equal(await redis.get("mode"), "open");
});

test("a command that is sent during an outage runs after it", async () => {
  await redis.set("visits", 41);
  const closed = once(redis, "close");
  await server.beginOutage();
  await closed;
  const visits = redis.incr("visits");
  await server.endOutage({ loseData: true });
  assert.equal(await visits, 1);
});

test("a blocked pop gives up when its time has come", async () => {
  const job = redis.blpop("jobs", 30);
  await server.waitForBlocked();
  await server.advance(31_000);
  assert.equal(await job, null);
});

test("a visit is one command", async () => {
  await redis.incr("visits");
  const log = await server.commandLog();
  assert.deepEqual(
    log.map(({ args, reply }) => [args, reply]),
    [[["incr", "visits"], "1"]],
  );
});

test("a client connects over TLS", async () => {
  const secure = await start({ tls: true });
  const { host, port, ...tls } = await secure.tls();
  const client = new Redis({ host, port, tls });
  assert.equal(await client.ping(), "PONG");
  await client.quit();
  await secure.close();
});

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { start } from "inlay";
import { Redis } from "ioredis";

async function newClient(t) {
  const server = await start();
  const redis = new Redis(server.ioredisOptions());
  t.after(() => {
    redis.disconnect();
    return server.close();
  });
  return { server, redis };
}

test("commands, transactions and large values", async (t) => {
  const { redis } = await newClient(t);
  const large = "é".repeat(1_500_000);
  const [, visits] = await redis.multi().set("page", large).incr("visits").exec();
  assert.deepEqual(visits, [null, 1]);
  assert.equal(await redis.get("page"), large);
  await assert.rejects(redis.lpush("page", "x"), /WRONGTYPE/);
  assert.equal(await redis.quit(), "OK");
});

test("a blocked command leaves the event loop free", async (t) => {
  const { server, redis } = await newClient(t);
  const job = redis.blpop("jobs", 0);
  await server.waitForBlocked(1);
  const producer = redis.duplicate();
  await producer.rpush("jobs", "resize");
  producer.disconnect();
  assert.deepEqual(await job, ["jobs", "resize"]);
});

test("a subscriber gets the message", async (t) => {
  const { server, redis } = await newClient(t);
  await redis.subscribe("news");
  const message = once(redis, "message");
  await server.call("PUBLISH", "news", "hello");
  assert.deepEqual(await message, ["news", "hello"]);
});

test("after a lost reply it connects again, and sends the command again", async (t) => {
  const { server, redis } = await newClient(t);
  await server.addFault({ kind: "dropReply", command: "incr", times: 1 });
  assert.equal(await redis.incr("visits"), 2);
});

test("a closed server ends the client", async (t) => {
  const { server, redis } = await newClient(t);
  redis.on("error", () => {});
  const job = assert.rejects(redis.blpop("jobs", 0), /closed/);
  await server.waitForBlocked(1);
  await server.close();
  await job;
});

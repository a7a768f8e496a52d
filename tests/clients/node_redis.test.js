import assert from "node:assert/strict";
import { once } from "node:events";
import { BasicClientSideCache, WatchError, createClient } from "redis";
import { address, serverTest } from "./server.js";

const test = (name, body) =>
  serverTest(`node-redis: ${name}`, async ({ own }) => {
    const connect = (options) =>
      own(createClient({ socket: address, ...options }), "destroy").connect();
    await body({ client: await connect(), connect });
  });

test("the handshake sets the protocol, database and names", async ({ connect }) => {
  const info = await (await connect({ database: 5, name: "shop" })).clientInfo();
  assert.deepEqual([info.resp, info.db, info.name], [3, 5, "shop"]);
});

test("replies have their types", async ({ client }) => {
  await client.hSetEx("cart", { tea: "2" }, { expiration: { type: "EX", value: 100 } });
  await client.zAdd("board", { value: "ada", score: Infinity });
  await client.xAdd("log", "1-1", { level: "info" });
  assert.deepEqual({ ...(await client.hGetAll("cart")) }, { tea: "2" });
  assert.deepEqual(await client.hPersist("cart", ["tea", "milk"]), [1, -2]);
  assert.deepEqual(await client.bzPopMax("board", 1), {
    key: "board",
    value: "ada",
    score: Infinity,
  });
  const [{ id, message }] = await client.xRange("log", "-", "+");
  assert.deepEqual([id, message.level], ["1-1", "info"]);
});

test("a watched key's change fails the transaction", async ({ client, connect }) => {
  await client.watch("stock");
  await (await connect()).set("stock", "1");
  await assert.rejects(client.multi().decr("stock").exec(), WatchError);
  assert.deepEqual(await client.multi().decr("stock").get("stock").exec(), [0, "0"]);
});

test("one connection both subscribes and publishes", async ({ client }) => {
  const heard = [];
  await client.sSubscribe("news", (message) => heard.push(message));
  for (const message of ["first", "second"]) await client.sPublish("news", message);
  await client.sUnsubscribe("news");
  assert.deepEqual(heard, ["first", "second"]);
});

// Sets the server's clock past the key's deadline. The next test's reset takes it back.
const expire = (other) => other.sendCommand(["INLAY", "CLOCK", "ADVANCE", "3600001"]);

const changes = [
  ["a write", "old", (other) => other.set("page", "new"), "new"],
  ["a script", "old", (other) => other.eval("return redis.call('APPEND', 'page', 'er')"), "older"],
  ["an expiry", "old", expire, null],
  ["FLUSHALL", "old", (other) => other.flushAll(), null],
  ["the creation of a missing key", null, (other) => other.set("page", "new"), "new"],
];
for (const [cause, before, change, after] of changes) {
  test(`the cache hears of ${cause}`, async ({ client, connect }) => {
    if (before !== null) await client.setEx("page", 3600, before);
    const cache = new BasicClientSideCache();
    const reader = await connect({ clientSideCache: cache });
    assert.equal(await reader.get("page"), before);
    assert.equal(await reader.get("page"), before);
    assert.equal(cache.stats().hitCount, 1);

    await Promise.all([once(cache, "invalidate"), change(client)]);
    assert.equal(await reader.get("page"), after);
  });
}

import assert from "node:assert/strict";
import { once } from "node:events";
import { Redis } from "ioredis";
import { address, nextEvents, serverTest } from "./server.js";

for (const protocol of [2, 3]) {
  const test = (name, body) =>
    serverTest(`ioredis, RESP${protocol}: ${name}`, ({ own }) => {
      const connect = (options) =>
        own(new Redis({ ...address, protocol, ...options }), "disconnect");
      return body({ redis: connect(), connect, own });
    });

  test("automatic pipelines keep their order", async ({ connect }) => {
    const redis = connect({ enableAutoPipelining: true });
    const counts = Array.from({ length: 2000 }, (_, i) => i + 1);
    assert.deepEqual(await Promise.all(counts.map(() => redis.incr("hits"))), counts);
  });

  test("a transaction reports each command's result", async ({ redis }) => {
    const bytes = Buffer.from([0, 255, 13, 10]);
    const [, failed, read, hash, scores] = await redis
      .multi()
      .set("blob", bytes)
      .lpush("blob", "x")
      .getBuffer("blob")
      .hgetall("absent")
      .zincrby("scores", 2.5, "ada")
      .exec();
    assert.match(failed[0].message, /^WRONGTYPE/);
    assert.deepEqual([read[1], hash[1], scores[1]], [bytes, {}, "2.5"]);
  });

  test("a custom command survives SCRIPT FLUSH", async ({ redis }) => {
    redis.defineCommand("take", {
      numberOfKeys: 1,
      lua: "return redis.call('INCR', KEYS[1]) <= tonumber(ARGV[1]) and 1 or 0",
    });
    assert.equal(await redis.take("quota", 1), 1);
    await redis.script("FLUSH");
    assert.equal(await redis.take("quota", 1), 0);
  });

  test("a killed subscriber reconnects and hears of an expiry", async ({ redis, connect }) => {
    const subscriber = connect();
    const id = await subscriber.client("ID");
    await subscriber.subscribe("__keyevent@0__:expired");
    await Promise.all([once(subscriber, "ready"), redis.client("KILL", "ID", id)]);
    // Its reply follows that of the SUBSCRIBE which ioredis repeats.
    await subscriber.ping();

    await redis.config("SET", "notify-keyspace-events", "Ex");
    const [message] = await Promise.all([
      once(subscriber, "message"),
      redis.set("session", "x", "PX", 20),
    ]);
    assert.deepEqual(message, ["__keyevent@0__:expired", "session"]);
  });

  test("MONITOR lines parse", async ({ redis, own }) => {
    await redis.select(2);
    const monitor = own(await redis.monitor(), "disconnect");
    const lines = nextEvents(monitor, "monitor", 2);
    await redis.eval("return redis.call('echo', ARGV[1])", 0, 'two "words"');
    const [, [, words, source, database]] = await lines;
    assert.deepEqual([words, source, database], [["echo", 'two "words"'], "lua", "2"]);
  });
}

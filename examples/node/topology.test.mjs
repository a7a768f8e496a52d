import assert from "node:assert/strict";
import { test } from "node:test";
import { start } from "inlay";
import { Cluster, Redis } from "ioredis";

test("a lock that the replica never got can be taken twice", async (t) => {
  const server = await start({ topology: "sentinel", replicas: 1 });
  const sentinels = [{ host: "127.0.0.1", port: server.port }];
  const redis = new Redis({ sentinels, name: "mymaster" }).on("error", () => {});
  t.after(() => redis.quit().then(() => server.close()));

  await server.nodes.setLagging((await server.nodes.replica()).port, true);
  assert.equal(await redis.set("lock", "ada", "NX"), "OK");
  await server.nodes.fail((await server.nodes.primary()).port);
  assert.equal(await redis.set("lock", "bob", "NX"), "OK");
});

test("a cluster client follows a slot that moves", async (t) => {
  const server = await start({ topology: "cluster", shards: 2 });
  const cluster = new Cluster([{ host: "127.0.0.1", port: server.port }]);
  t.after(() => cluster.quit().then(() => server.close()));

  await cluster.set("b", "kept");
  const slot = await server.call("CLUSTER", "KEYSLOT", "b");
  const { port } = await server.nodes.primary(1);
  await server.nodes.moveSlot(slot, port, { partial: 1 });
  assert.equal(await cluster.get("b"), "kept");
  assert.notEqual(await server.nodes.slotOwner(slot), port);
  await server.nodes.moveSlot(slot, port);
  assert.equal(await cluster.get("b"), "kept");
  assert.equal(await server.nodes.slotOwner(slot), port);
});

import assert from "node:assert/strict";
import { once } from "node:events";
import { Queue, Worker } from "bullmq";
import { Cluster, Redis } from "ioredis";
import { topologyTest } from "./topology.js";

// The tag {a} is in this slot, which starts in the last shard. The first node never fails here,
// since the controls go through it.
const slot = 15495;
const ignore = () => {};

topologyTest("ioredis: a cluster is resharded and fails over", "cluster", async (topology) => {
  const { entry, inlay, nodes, own } = topology;
  const cluster = own(new Cluster([entry], { retryDelayOnTryAgain: 10 }), "disconnect");
  cluster.on("error", ignore);
  const keys = Array.from({ length: 100 }, (_, i) => `key:${i}`).concat("{a}1", "{a}2");
  const countAll = async (expected) => {
    const counts = await Promise.all(keys.map((key) => cluster.incr(key)));
    assert.deepEqual(new Set(counts), new Set([expected]));
  };
  const [, second] = await nodes();

  await countAll(1);
  await inlay("SLOT", "MOVE", slot, second.port, "PARTIAL", 1);
  await countAll(2);
  const both = cluster.mget("{a}1", "{a}2");
  await inlay("SLOT", "MOVE", slot, second.port);
  assert.deepEqual(await both, ["2", "2"]);
  await inlay("NODE", "FAIL", second.port);
  await countAll(3);
  await inlay("NODE", "RECOVER", second.port);
  await inlay("NODE", "FAILOVER", second.port);
  await countAll(4);

  const subscriber = own(new Cluster([entry]), "disconnect");
  await subscriber.subscribe("news");
  const [message] = await Promise.all([once(subscriber, "message"), cluster.publish("news", "hi")]);
  assert.deepEqual(message, ["news", "hi"]);
});

topologyTest("ioredis: a sentinel's client follows failovers", "sentinel", async (topology) => {
  const { entry, inlay, own } = topology;
  const redis = own(new Redis({ sentinels: [entry], name: "mymaster" }), "disconnect");
  const sentinel = own(new Redis(entry), "disconnect");
  redis.on("error", ignore);

  assert.equal(await redis.incr("count"), 1);
  await sentinel.call("SENTINEL", "FAILOVER", "mymaster");
  assert.equal(await redis.incr("count"), 2);
  const [, port] = await sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster");
  await inlay("NODE", "FAIL", port);
  assert.equal(await redis.incr("count"), 3);
});

topologyTest(
  "BullMQ: jobs run once through a reshard and a failover",
  "cluster",
  async (topology) => {
    const { entry, inlay, nodes, own } = topology;
    const connection = own(new Cluster([entry], { retryDelayOnTryAgain: 10 }), "disconnect");
    const options = { connection, prefix: "{a}" };
    const queue = own(new Queue("work", options));
    const done = [];
    const worker = own(new Worker("work", async (job) => void done.push(job.data.n), options));
    for (const emitter of [connection, queue, worker]) emitter.on("error", ignore);
    let added = 0;
    const runTenJobs = async () => {
      const all = new Promise((resolve) => {
        worker.on("completed", () => done.length === added && resolve());
      });
      const numbers = Array.from({ length: 10 }, () => added++);
      for (const n of numbers) await queue.add("count", { n });
      await all;
    };
    const [, second] = await nodes();

    await runTenJobs();
    await inlay("SLOT", "MOVE", slot, second.port);
    await runTenJobs();
    await inlay("NODE", "FAIL", second.port);
    await runTenJobs();
    assert.deepEqual(done, [...Array(added).keys()]);
    assert.equal(await queue.getCompletedCount(), added);
  },
);

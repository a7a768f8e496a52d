import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "inlay";

test("a report is queued under a lock, and then taken", async () => {
  const store = await open("memory:"); // Or "file:coord", or "redis://host:6379".
  const reports = store.workQueue("reports");

  await store.lock("nightly").run(async (held) => {
    await reports.push(`report ${await store.call("INCR", "runs")}`);
    assert.ok(held.fencingToken > 0);
  });

  const job = await reports.take({ timeout: 5000 });
  assert.equal(job.payload, "report 1");
  await reports.ack(job);
  await store.close();
});

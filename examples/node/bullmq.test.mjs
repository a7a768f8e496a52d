import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { Queue, Worker } from "bullmq";
import { start } from "inlay";

async function setUp(t, processor) {
  const server = await start();
  const connection = { host: "127.0.0.1", port: server.port };
  const queue = new Queue("mail", { connection });
  const worker = new Worker("mail", processor, { connection });
  t.after(async () => {
    await Promise.all([worker.close(), queue.close()]);
    await server.close();
  });
  return { server, queue, worker };
}

test("a job that fails once is tried again", async (t) => {
  const { queue, worker } = await setUp(t, async (job) => {
    if (job.attemptsMade === 0) throw new Error("the mail server is busy");
    return `sent to ${job.data.to}`;
  });
  const completed = once(worker, "completed");
  await queue.add("welcome", { to: "ada" }, { attempts: 2 });
  const [, result] = await completed;
  assert.equal(result, "sent to ada");
});

test("a reminder is sent a day later", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: Date.now() });
  const { server, queue, worker } = await setUp(t, async () => Date.now());
  await server.linkClock((ms) => t.mock.timers.tick(ms));

  const job = await queue.add("reminder", {}, { delay: 86_400_000 });
  await server.waitForBlocked();
  const completed = once(worker, "completed");
  await server.advance(86_400_000);
  const [, sentAt] = await completed;
  assert.equal(sentAt - job.timestamp, 86_400_000);
});

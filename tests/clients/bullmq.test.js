import assert from "node:assert/strict";
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";
import { address as connection, nextEvents, serverTest } from "./server.js";

const test = (name, body) =>
  serverTest(`BullMQ: ${name}`, async ({ own }) => {
    const queue = own(new Queue("work", { connection }));
    const events = own(new QueueEvents("work", { connection, lastEventId: "0" }));
    const work = (processor, options) =>
      own(new Worker("work", processor, { connection, ...options }));
    await body({ queue, events, work, own });
  });

test("rival workers run each job once", async ({ queue, events, work }) => {
  const numbers = Array.from({ length: 300 }, (_, i) => i);
  const done = [];
  const completed = nextEvents(events, "completed", numbers.length);
  for (let i = 0; i < 3; i++) work(async (job) => void done.push(job.data.n), { concurrency: 4 });
  await queue.addBulk(numbers.map((n) => ({ name: "count", data: { n } })));
  await completed;
  assert.deepEqual(
    done.sort((a, b) => a - b),
    numbers,
  );
  assert.equal(await queue.getCompletedCount(), numbers.length);
});

test("a delayed job waits for its time", async ({ queue, events, work }) => {
  const distant = await queue.add("distant", {}, { delay: 3_600_000 });
  const soon = await queue.add("soon", {}, { delay: 200 });
  work(async () => Date.now());
  assert.ok((await soon.waitUntilFinished(events)) >= soon.timestamp + 200);
  assert.equal(await distant.getState(), "delayed");
  await distant.promote();
  await distant.waitUntilFinished(events);
  assert.equal(await distant.getState(), "completed");
});

test("a job is retried with backoff, up to its limit", async ({ queue, events, work }) => {
  work(async (job) => {
    if (job.attemptsMade < 2) throw new Error(`attempt ${job.attemptsMade + 1} failed`);
    return { attempt: job.attemptsMade + 1 };
  });
  const backoff = { type: "exponential", delay: 20 };
  const lucky = await queue.add("lucky", {}, { attempts: 3, backoff });
  const doomed = await queue.add("doomed", {}, { attempts: 2, backoff });
  assert.deepEqual(await lucky.waitUntilFinished(events), { attempt: 3 });
  await assert.rejects(doomed.waitUntilFinished(events), /attempt 2 failed/);
  assert.deepEqual(await queue.getJobCounts("completed", "failed"), { completed: 1, failed: 1 });
});

test("a flow's parents get their children's results", async ({ events, work, own }) => {
  const node = (n, ...children) => ({ name: "sum", queueName: "work", data: { n }, children });
  const flows = own(new FlowProducer({ connection }));
  const { job: top } = await flows.add(node(1, node(20, node(300), node(4000)), node(50000)));
  assert.equal(await top.getState(), "waiting-children");
  work(async (job) =>
    Object.values(await job.getChildrenValues()).reduce((a, b) => a + b, job.data.n),
  );
  assert.equal(await top.waitUntilFinished(events), 54321);
});

test("priorities order jobs, and a duplicate is dropped", async ({ queue, events, work }) => {
  await queue.add("last", {}, { priority: 2_000_000, deduplication: { id: "once" } });
  await queue.add("duplicate", {}, { deduplication: { id: "once" } });
  await queue.add("second", {}, { priority: 7 });
  await queue.add("first", {}, { priority: 1 });
  const completed = nextEvents(events, "completed", 3);
  work(async (job) => job.name);
  const names = (await completed).map(([event]) => event.returnvalue);
  assert.deepEqual(names, ["first", "second", "last"]);
});

test("a scheduler repeats a job", async ({ queue, events, work }) => {
  const completed = nextEvents(events, "completed", 3);
  work(async (job) => job.opts.repeat.count);
  await queue.upsertJobScheduler("tick", { every: 50, limit: 3 });
  const counts = (await completed).map(([event]) => event.returnvalue);
  assert.deepEqual(counts, [1, 2, 3]);
});

test("a job whose lock expires goes to another worker", async ({ queue, events, work }) => {
  const job = await queue.add("orphan", {});
  const lost = work(null, { lockDuration: 50 });
  assert.equal((await lost.getNextJob("token")).id, job.id);
  work(async () => "rescued", { stalledInterval: 50 });
  assert.equal(await job.waitUntilFinished(events), "rescued");
});

test("a queue finds its workers by their connections' names", async ({ queue, events, work }) => {
  await work(async () => {}, { name: "packer" }).waitUntilReady();
  await (await queue.add("any", {})).waitUntilFinished(events);
  const names = (await queue.getWorkers()).map((worker) => worker.rawname);
  assert.match(names.join(), /:w:packer$/);
});

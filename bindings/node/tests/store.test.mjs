import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { ConnectionError, open, redlock, UsageError } from "inlay";
import { controlledStore, newFolder, newStore } from "./fixtures.mjs";

test("a folder is shared, and handed over with its locks released", async (t) => {
  const url = pathToFileURL(join(await newFolder(t), "a b"));
  const owner = await open(url);
  const joined = await open(url);
  await joined.call("SET", "k", "v");
  const held = await owner.lock("x").acquire();
  assert.equal(await joined.lock("x").tryAcquire(), null);
  await owner.close();
  assert.equal(await held.release(), false);
  assert.ok(await joined.lock("x").tryAcquire());

  const backup = await joined.backup();
  await joined.call("DEL", "k");
  await joined.restore(backup);
  assert.equal(await joined.call("GET", "k"), "v");
  await joined.close();
});

test("a store leaves stateful commands to clients", async (t) => {
  const store = await newStore(t);
  await assert.rejects(store.call("SELECT", 1), UsageError);
  assert.equal(await (await store.connect()).call("SELECT", 1), "OK");
  assert.match(await store.url(), /^redis:\/\/127\.0\.0\.1:\d+/);
});

test("closing a store ends its waits", async () => {
  const store = await open("memory:");
  const queue = store.workQueue("q");
  await queue.deadLetters();
  await store.lock("x").acquire();
  const waits = [
    queue.take({ timeout: Infinity }),
    store.lock("x").acquire(),
    store.call("BLPOP", "l", 0),
  ];
  const ended = waits.map((wait) => assert.rejects(wait, ConnectionError));
  await setImmediate();
  await store.close();
  await Promise.all(ended);
  await assert.rejects(queue.push("late"), { message: "the store is closed" });
});

test("tasks that share a lock object take turns", async (t) => {
  const lock = (await newStore(t)).lock("x");
  const tokens = [];
  let inside = 0;
  const task = async (held) => {
    assert.equal(++inside, 1);
    await setImmediate();
    tokens.push(held.fencingToken);
    inside--;
  };
  await Promise.all(Array.from({ length: 20 }, () => lock.run(task)));
  assert.deepEqual(tokens, [...new Set(tokens)].sort());
  await assert.rejects(
    lock.run(() => Promise.reject(new RangeError())),
    RangeError,
  );
  assert.ok(await lock.tryAcquire());
});

test("rival tasks are served in order, with a few attempts each", async (t) => {
  const { server, store } = await controlledStore(t);
  const lock = () => store.lock("x", { lease: 60_000 });
  const first = await lock().acquire();
  const served = [];
  const numbers = Array.from({ length: 50 }, (_, i) => i);
  const stop = new AbortController();
  const tasks = numbers.map((i) =>
    lock().run(() => served.push(i), i === 1 ? { signal: stop.signal } : {}),
  );
  stop.abort(new RangeError());
  await assert.rejects(tasks[1], RangeError);
  await first.release();
  await Promise.allSettled(tasks);
  assert.deepEqual(served, numbers.toSpliced(1, 1));
  assert.ok((await server.commandLog()).length < 10 * numbers.length);
});

test("a lease is extended, and runs out", async (t) => {
  const { server, store } = await controlledStore(t);
  const held = await store.lock("x", { lease: 1000 }).acquire();
  assert.ok(await held.extend(5000));
  await server.advance(4000);
  assert.ok(await held.held());
  await server.advance(1000);
  assert.deepEqual([await held.extend(), await held.release()], [false, false]);
});

test("a lost lease aborts the holder's signal", async (t) => {
  const { server, store } = await controlledStore(t);
  const held = await store.lock("x").acquire();
  await server.waitForBlocked();
  await server.call("DEL", "inlay:lock:{x}");
  await server.advance(11_000);
  while (!held.signal.aborted) await setImmediate();
  assert.match(held.signal.reason.message, /lost/);
});

test("an aborted wait takes nothing", async (t) => {
  const { server, store } = await controlledStore(t);
  const queue = store.workQueue("q");
  const stop = new AbortController();
  const wait = queue.take({ timeout: Infinity, signal: stop.signal });
  await server.waitForBlocked();
  stop.abort(new RangeError());
  await assert.rejects(wait, RangeError);
  await queue.push("job");
  await assert.rejects(queue.take({ signal: stop.signal }), RangeError);
  assert.equal((await queue.take()).attempt, 1);
});

test("a Redlock needs a majority", async (t) => {
  const stores = [await newStore(t), await newStore(t), await newStore(t)];
  const options = { serverTimeout: 10_000 };
  const held = await redlock(stores.slice(1), "x", options).acquire();
  assert.ok((await held.validity()) > 0);
  assert.equal(await redlock(stores, "x", options).tryAcquire(), null);
  assert.ok(await held.release());
  assert.ok(await redlock(stores, "x", options).run((again) => again.extend()));
});

test("a semaphore counts its permits", async (t) => {
  const semaphore = (await newStore(t)).semaphore("s", { permits: 2 });
  const permit = await semaphore.acquire();
  assert.equal(await semaphore.run(() => semaphore.tryAcquire()), null);
  assert.ok(await permit.release());
  assert.equal(await semaphore.available(), 2);
});

test("a rate limiter refuses until its window has passed", async (t) => {
  const { server, store } = await controlledStore(t);
  const limiter = store.rateLimiter("api", { limit: 3, window: 60_000 });
  await limiter.acquire("ada", { cost: 3 });
  const refusal = { allowed: false, remaining: 0, retryAfter: 60_000 };
  assert.deepEqual(await limiter.tryAcquire("ada"), refusal);
  await server.advance(60_000);
  assert.deepEqual(await limiter.tryAcquire("ada"), { allowed: true, remaining: 2, retryAfter: 0 });
});

test("work runs once, unless it throws", async (t) => {
  const once = (await newStore(t)).runOnce("charges");
  await assert.rejects(
    once.run("k", () => Promise.reject(new RangeError())),
    RangeError,
  );
  await assert.rejects(
    once.run("k", () => 1),
    TypeError,
  );
  let runs = 0;
  const charge = () => once.run("k", async () => String(++runs));
  assert.deepEqual(await Promise.all([charge(), charge(), charge()]), ["1", "1", "1"]);
  await once.forget("k");
  assert.equal(await charge(), "2");
});

test("a delayed job comes due, is postponed and dies", async (t) => {
  const { server, store } = await controlledStore(t);
  const queue = store.delayQueue("q", { maxAttempts: 1 });
  const id = await queue.schedule(Buffer.from([255]), 1000);
  assert.ok(await queue.scheduleKeyed("k", "later", 10));
  assert.ok(await queue.reschedule("k", 60_000));
  assert.equal(await queue.take(), null);
  await server.advance(1000);
  const job = await queue.take();
  assert.deepEqual([job.id, job.payloadBuffer], [id, Buffer.from([255])]);
  assert.ok(await queue.postpone(job, 0));
  assert.equal(await queue.take(), null);
  assert.deepEqual(
    (await queue.deadLetters()).map((dead) => dead.id),
    [id],
  );
  assert.ok(await queue.cancel("k"));
  assert.equal(await queue.size(), 0);
});

test("each group of a work queue gets every job", async (t) => {
  const { server, store } = await controlledStore(t);
  const mail = store.workQueue("q", { group: "mail" });
  const billing = store.workQueue("q", { group: "billing", maxAttempts: 1 });
  await mail.push("order");
  const job = await mail.take();
  assert.deepEqual([await mail.extend(job), await mail.ack(job)], [true, true]);
  assert.equal((await billing.take()).payload, "order");
  await server.advance(30_000);
  assert.equal(await billing.take(), null);
  assert.ok(await billing.removeDeadLetter((await billing.deadLetters())[0].id));
  await billing.removeGroup();
  assert.equal((await server.call("XINFO", "GROUPS", "inlay:work:{q}:stream")).length, 1);
});

test("a cache loads once, and again after a write", async (t) => {
  const { server, store } = await controlledStore(t);
  const cache = store.cache("users");
  let loads = 0;
  const get = () => cache.get("ada", async () => String(++loads));
  assert.deepEqual(await Promise.all([get(), get()]), ["1", "1"]);
  assert.equal(await cache.write("ada", () => "updated"), "updated");
  assert.equal(await get(), "2");
  await server.advance(1000);
  assert.equal(await cache.sweep(), 1);
});

test("Bloom filters are merged across stores", async (t) => {
  const one = (await newStore(t)).bloomFilter("seen", { capacity: 1000 });
  const other = (await newStore(t)).bloomFilter("seen", { capacity: 1000 });
  assert.deepEqual([await one.add("a"), await one.add("a")], [true, false]);
  assert.deepEqual(await other.addAll(["b", 1]), [true, true]);
  await one.merge(other);
  assert.deepEqual(await one.mayContainEach(["a", "1", "c"]), [true, true, false]);
  assert.ok(await one.mayContain("b"));
});

test("misuse of a recipe is refused", async (t) => {
  const store = await newStore(t);
  assert.throws(() => store.lock(1), TypeError);
  assert.throws(() => store.lock("x", { leese: 1 }), UsageError);
  assert.throws(() => redlock([{}], "x"), TypeError);
  await assert.rejects(store.lock("x").tryAcquire(5000), TypeError);
  await assert.rejects(store.lock("x").acquire({ signal: {} }), TypeError);
  await assert.rejects(store.semaphore("s", { permits: 0 }).acquire(), UsageError);
  await assert.rejects(store.workQueue("q", { gruop: "a" }).push("x"), UsageError);
  const queue = store.delayQueue("q");
  await assert.rejects(queue.ack({}), TypeError);
  await queue.close();
  await assert.rejects(queue.size(), ConnectionError);
});

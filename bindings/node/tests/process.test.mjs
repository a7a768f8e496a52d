import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cp } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { ConnectionError, open } from "inlay";
import { newFolder, newStore } from "./fixtures.mjs";

const entry = createRequire(import.meta.url).resolve("inlay");

function program(body, from = entry) {
  return `const { start, open } = require(${JSON.stringify(from)}); (async () => { ${body} })();`;
}

// Gives what it prints. It must end with status 0, and print no warning.
async function run(source) {
  const args = ["--expose-gc", "--eval", source];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { timeout: 60_000 });
  assert.equal(stderr, "");
  return stdout;
}

test("a program ends with a server open, and its lock is released", async (t) => {
  const url = `file:${await newFolder(t)}`;
  await run(
    program(`
    await (await start()).call("PING");
    const store = await open(${JSON.stringify(url)});
    await store.lock("x").acquire();
    store.call("SET", "k", "v");`),
  );
  const store = await open(url);
  assert.equal(await store.call("GET", "k"), "v");
  assert.ok(await store.lock("x").tryAcquire());
  await store.close();
});

test("process.exit is clean while calls are under way", async (t) => {
  const source = program(`
    const server = await start();
    const store = await open(${JSON.stringify(`file:${await newFolder(t)}`)});
    await store.lock("x").acquire();
    store.workQueue("q").take({ timeout: Infinity });
    server.call("BLPOP", "jobs", 0);
    await server.waitForBlocked();
    for (let i = 0; i < 1000; i++) server.call("EVAL", "return 1", 0), store.call("INCR", "n");
    await store.call("PING");
    process.exit(0);`);
  assert.equal(await run(source), "");
});

test("the garbage collector frees recipes, but no server or held lock", async () => {
  const source = program(`
    const store = await open((await start()).url);
    await store.lock("x").acquire();
    await store.bloomFilter("b", { capacity: 10 }).add("a");
    console.log((await store.call("KEYS", "*:receipt:*")).length);
    while ((await store.call("KEYS", "*:receipt:*")).length > 0) gc();
    console.log(await store.lock("x").tryAcquire());`);
  assert.equal(await run(source), "1\nnull\n");
});

test("workers share a folder", async (t) => {
  const url = `file:${await newFolder(t)}`;
  const source = program(`
    const store = await open(${JSON.stringify(url)});
    for (let i = 0; i < 20; i++) {
      await store.lock("n").run(async () => store.call("SET", "n", 1 + +(await store.call("GET", "n"))));
    }`);
  const exits = [1, 2, 3].map(() => once(new Worker(source, { eval: true }), "exit"));
  assert.deepEqual(await Promise.all(exits), [[0], [0], [0]]);
  const store = await open(url);
  assert.equal(await store.call("GET", "n"), "60");
  await store.close();
});

test("a worker that is terminated in mid-call takes its servers along", async (t) => {
  const source = program(`
    const server = await start();
    server.call("BLPOP", "jobs", 0);
    require("node:worker_threads").parentPort.postMessage(server.url);
    for (;;) await Promise.all([server.call("INCR", "n"), start().then((other) => other.close())]);`);
  for (let round = 0; round < 5; round++) {
    const worker = new Worker(source, { eval: true });
    const [url] = await once(worker, "message");
    const store = await newStore(t, url);
    await store.call("PING");
    await worker.terminate();
    await assert.rejects(store.call("PING"), ConnectionError);
  }
});

test("a missing native library is a StartError", async (t) => {
  const copy = await newFolder(t);
  const filter = (path) => !path.includes("libinlay-c");
  await cp(dirname(dirname(entry)), copy, { recursive: true, filter });
  const source = program("start().catch((error) => console.log(`${error}`))", join(copy, "lib"));
  assert.match(await run(source), /^StartError: cannot load .* libinlay-c/);
});

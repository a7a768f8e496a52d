// Times one suite on Inlay, on ioredis-mock and on a redis-server for each test, and prints the
// seconds as JSON, without imports. Every test gets a server and a client of its own. It needs the
// package in dist/, and `scripts/bench suite` runs it.
//
//   INLAY_REDIS_BIN=folder node bench/suite/node.mjs [TESTS]

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

// The libraries can be loaded only after `install`.
const require = createRequire(import.meta.url);

const ROUNDS = 3;
const RELEASE = `if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end
return 0`;

const tests = [
  async (redis) => {
    await redis.set("session", "ada", "EX", 60);
    assert.equal(await redis.get("session"), "ada");
    assert.ok((await redis.ttl("session")) > 0);
    for (let visit = 1; visit <= 5; visit++) assert.equal(await redis.incr("visits"), visit);
  },
  async (redis) => {
    await redis.hset("user", { name: "ada", score: 1 });
    await redis.hincrby("user", "score", 2);
    assert.deepEqual(await redis.hgetall("user"), { name: "ada", score: "3" });
  },
  async (redis) => {
    for (let job = 0; job < 5; job++) await redis.rpush("jobs", job);
    for (let job = 0; job < 5; job++) assert.equal(await redis.lpop("jobs"), String(job));
  },
  async (redis) => {
    await redis.multi().zadd("board", 2, "bob").zadd("board", 1, "ada").exec();
    assert.deepEqual(await redis.zrange("board", 0, -1), ["ada", "bob"]);
  },
  async (redis) => {
    assert.equal(await redis.set("lock", "token", "PX", 30_000, "NX"), "OK");
    assert.equal(await redis.eval(RELEASE, 1, "lock", "other"), 0);
    assert.equal(await redis.eval(RELEASE, 1, "lock", "token"), 1);
  },
];

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}

const atPort = (port) => ({ host: "127.0.0.1", port });

async function withClient(options, test) {
  const { Redis } = require("ioredis");
  const redis = new Redis(options);
  await test(redis);
  redis.disconnect();
}

const contenders = {
  Inlay: async (test) => {
    const server = await require("inlay").start();
    await withClient(server.ioredisOptions(), test);
    await server.close();
  },
  "Inlay, on its port": async (test) => {
    const server = await require("inlay").start();
    await withClient(atPort(server.port), test);
    await server.close();
  },
  "ioredis-mock": async (test, number) => {
    const Mock = require("ioredis-mock");
    const redis = new Mock({ port: 10_000 + number }); // Mocks with one port share their data.
    await test(redis);
    redis.disconnect();
  },
  "redis-server": async (test) => {
    const port = await freePort();
    const program = join(process.env.INLAY_REDIS_BIN ?? "", "redis-server");
    const server = spawn(program, ["--bind", "127.0.0.1", "--port", port, "--save", ""]);
    try {
      let log = "";
      while (!log.includes("Ready to accept")) log += await once(server.stdout, "data");
      await withClient(atPort(port), test);
    } finally {
      server.kill("SIGKILL");
    }
    await once(server, "exit");
  },
};

function install() {
  const folder = fileURLToPath(new URL(".", import.meta.url));
  const dist = join(folder, "../../dist");
  const tarball = readdirSync(dist).find((name) => name.endsWith(".tgz"));
  const quiet = ["--prefer-offline", "--ignore-scripts", "--loglevel=error"];
  execFileSync("npm", ["install", "--no-save", ...quiet, join(dist, tarball)], { cwd: folder });
}

const [count = "200", contender] = process.argv.slice(2);
if (contender) {
  for (const library of ["inlay", "ioredis", "ioredis-mock"]) require(library);
  const start = performance.now();
  for (let i = 0; i < Number(count); i++) await contenders[contender](tests[i % tests.length], i);
  console.log((performance.now() - start) / 1000);
} else {
  install();
  // Each round has a process of its own, so that it starts cold as a suite does.
  const round = (name) => Number(execFileSync(process.execPath, [process.argv[1], count, name]));
  const median = (name) =>
    Array.from({ length: ROUNDS }, () => round(name)).sort((a, b) => a - b)[(ROUNDS - 1) / 2];
  const seconds = Object.keys(contenders).map((name) => [name, median(name)]);
  console.log(JSON.stringify(Object.fromEntries(seconds)));
}

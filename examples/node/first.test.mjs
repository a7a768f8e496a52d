import assert from "node:assert/strict";
import { test } from "node:test";
import { start } from "inlay";
import { Redis } from "ioredis";

test("a code expires after five minutes", async (t) => {
  const server = await start();
  const redis = new Redis(server.url);
  t.after(() => redis.quit().then(() => server.close()));

  await redis.set("code", "4711", "EX", 300);
  await server.advance(300_001);
  assert.equal(await redis.get("code"), null);
});

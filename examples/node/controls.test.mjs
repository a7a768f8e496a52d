import assert from "node:assert/strict";
import { after, beforeEach, test } from "node:test";
import { createClient } from "redis";
import { startInlay } from "./inlay.mjs";

const server = await startInlay();
const db = createClient({ socket: { host: "127.0.0.1", port: server.port } });
db.on("error", () => {}); // It reconnects by itself.
await db.connect();
const inlay = (...words) => db.sendCommand(["INLAY", ...words.map(String)]);

beforeEach(() => inlay("RESET"));
after(() => db.close().then(server.stop));

test("a code expires after five minutes", async () => {
  await db.setEx("code", 300, "4711");
  await inlay("CLOCK", "ADVANCE", 300_000);
  assert.equal(await db.get("code"), null);
});

test("a payment whose reply is lost has still been made", async () => {
  await inlay("FAULT", "ADD", "DROPREPLY", "COMMAND", "DECRBY", "TIMES", 1);
  await assert.rejects(db.decrBy("balance", 10));
  assert.equal(await db.get("balance"), "-10");
});

test("a checkpoint undoes what followed it", async () => {
  await db.rPush("queue", ["a", "b"]);
  await inlay("CHECKPOINT", "SAVE", "full");
  await db.del("queue");
  await inlay("CHECKPOINT", "RESTORE", "full");
  assert.equal(await inlay("DUMP"), 'db0 "queue" list = ["a", "b"]\n');
});

// node-redis's JSON and Bloom filter clients, in both protocols.

import assert from "node:assert/strict";
import { createClient } from "redis";
import { address, serverTest } from "./server.js";

for (const RESP of [2, 3]) {
  const test = (name, body) =>
    serverTest(`node-redis, RESP${RESP}: ${name}`, async ({ own }) => {
      await body(await own(createClient({ socket: address, RESP }), "destroy").connect());
    });

  test("a document is read and changed by its paths", async ({ json }) => {
    const order = { customer: "Zoë", paid: false, lines: [{ price: 3.5 }, { price: 20 }] };
    assert.equal(await json.set("order", "$", order), "OK");
    assert.equal(await json.set("order", "$.paid", true, { condition: "NX" }), null);
    assert.deepEqual(await json.get("order"), order);
    assert.deepEqual(await json.numIncrBy("order", "$..price", 1), [4.5, 21]);
    assert.deepEqual(await json.get("order", { path: "$.lines[?(@.price<5)].price" }), [4.5]);
    assert.deepEqual(await json.toggle("order", "$.paid"), [1]);
    assert.deepEqual(await json.arrPop("order", { path: "$.lines" }), [{ price: 21 }]);
    assert.equal(await json.type("order"), "object");
    assert.deepEqual(await json.type("order", { path: "$.paid" }), ["boolean"]);
    await json.merge("order", "$", { lines: null, note: "gift" });
    assert.deepEqual(await json.objKeys("order"), ["customer", "paid", "note"]);
    await json.mSet([
      { key: "order", path: "$.note", value: "none" },
      { key: "next", path: "$", value: { note: 1 } },
    ]);
    assert.deepEqual(await json.mGet(["order", "next", "none"], "$.note"), [["none"], [1], null]);
  });

  test("a Bloom filter scales", async ({ bf }) => {
    await bf.reserve("seen", 0.001, 2, { EXPANSION: 4 });
    assert.equal(await bf.add("seen", "a"), true);
    assert.deepEqual(await bf.insert("seen", ["a", "b", "c"]), [false, true, true]);
    assert.deepEqual(await bf.mExists("seen", ["c", "d"]), [true, false]);
    assert.equal(await bf.card("seen"), 3);
    const info = await bf.info("seen");
    assert.deepEqual([info.Capacity, info["Number of filters"]], [10, 2]);
  });
}

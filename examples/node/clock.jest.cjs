/* global jest, afterEach, beforeEach, expect, test */
const { start } = require("inlay");

let server;
beforeEach(async () => (server = await start()));
afterEach(() => server.close());

test("a heartbeat keeps a key alive until it stops", async () => {
  jest.useFakeTimers();
  await server.linkClock((ms) => jest.advanceTimersByTimeAsync(ms));
  const heartbeat = setInterval(() => server.call("SET", "alive", Date.now(), "EX", 15), 10_000);

  await server.advance(10_000);
  expect(await server.call("MGET", "alive")).toStrictEqual([String(await server.now())]);
  clearInterval(heartbeat);
  await server.advance(15_000);
  expect(await server.call("GET", "alive")).toBeNull();
});

test("an error reply rejects", async () => {
  await expect(server.call("NOSUCH")).rejects.toBeInstanceOf(Error);
});

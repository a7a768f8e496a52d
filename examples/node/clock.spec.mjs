import { start } from "inlay";
import { Redis } from "ioredis";
import { expect, onTestFinished, test, vi } from "vitest";

test("the app and the server agree that a session is over", async () => {
  const server = await start();
  const redis = new Redis(server.url);
  onTestFinished(() => redis.quit().then(() => server.close()));

  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2030-01-01") });
  await server.linkClock((ms) => vi.advanceTimersByTimeAsync(ms));

  const end = Date.now() + 1_800_000;
  await redis.set("session", "ada", "PXAT", end);
  await server.advance(1_799_000);
  expect(await redis.pttl("session")).toBe(end - Date.now());
  await server.advance(1000);
  expect(await redis.get("session")).toBeNull();
});

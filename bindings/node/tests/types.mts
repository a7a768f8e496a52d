import { type Job, open, type Reply, type Server, start } from "inlay";

const server: Server = await start({ directives: ["maxmemory 64mb"] });
export const reply: Reply = await server.call("SET", "k", 1, "PX", 100n);
// @ts-expect-error A delay needs its length.
await server.addFault({ kind: "delay" });
// @ts-expect-error An object is no argument.
await server.call("SET", "k", {});

await using store = await open("memory:");
await using held = await store.lock("x").acquire();
export const token: number = held.fencingToken;
export const job: Job | null = await store.workQueue("q").take({ timeout: 100 });

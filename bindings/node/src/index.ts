/// <reference types="node" preserve="true" />

export * from "./errors.js";
export { start } from "./server.js";
export { open, redlock } from "./store.js";

export type { Log, LogLevel } from "./channel.js";
export type { Client, Command } from "./client.js";
export type { LoggedCommand } from "./controls.js";
export type { Fault, FaultFilters, FaultKind, FaultOptions } from "./faults.js";
export type { NodeInfo, Nodes } from "./nodes.js";
export type { AbortOptions, WaitOptions } from "./options.js";
export type * from "./recipes/bloom-filter.js";
export type * from "./recipes/cache.js";
export type * from "./recipes/lease.js";
export type * from "./recipes/locks.js";
export type * from "./recipes/queues.js";
export type * from "./recipes/rate-limiter.js";
export type * from "./recipes/run-once.js";
export type * from "./recipes/semaphore.js";
export type { Arg, Reply } from "./resp.js";
export type { Server, ServerOptions, TlsOptions } from "./server.js";
export type { OpenOptions, Store } from "./store.js";

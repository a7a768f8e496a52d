import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { open, start } from "inlay";

// Each of these ends with the test `t`.

export async function newServer(t, options) {
  const server = await start(options);
  t.after(() => server.close());
  return server;
}

export async function newStore(t, url = "memory:", options = {}) {
  const store = await open(url, options);
  t.after(() => store.close());
  return store;
}

// A store that reaches a server through its port, and that server with its clock frozen.
export async function controlledStore(t) {
  const server = await start();
  const store = await newStore(t, server.url);
  t.after(() => server.close());
  await server.freeze();
  return { server, store };
}

export async function newFolder(t) {
  const folder = await mkdtemp(join(tmpdir(), "inlay-"));
  t.after(() => rm(folder, { recursive: true }));
  return folder;
}

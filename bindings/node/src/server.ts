import { readFile } from "node:fs/promises";
import { Channel, type Log } from "./channel.js";
import { Client, type Command } from "./client.js";
import { Connections } from "./connections.js";
import { TestControls } from "./controls.js";
import { UsageError } from "./errors.js";
import { directive, directiveArgs, expectOptions } from "./options.js";
import { connectorFor } from "./pipe.js";
import { type Arg, decodeText, fieldsOf } from "./resp.js";

export interface ServerOptions {
  /** By default a free one, on 127.0.0.1. */
  port?: number;
  /** The folder for the data. Without one, the server uses no files. */
  dir?: string;
  /** The password that clients need on the port. */
  password?: string;
  /** Also serves TLS on a free port, with throw-away certificates: see `Server.tls`. */
  tls?: boolean;
  /** Starts several nodes. `port` is then the first primary's, or the sentinel's. */
  topology?: "cluster" | "sentinel";
  /** The number of a cluster's primaries (3). */
  shards?: number;
  /** The number of each primary's replicas. */
  replicas?: number;
  /** Lines of redis.conf, such as `"maxmemory 64mb"`. They override the other options. */
  directives?: readonly string[];
  /** Receives each line of the server's log. */
  log?: Log;
}

/** What `tls.connect`, or a Redis client's `tls` option, needs to reach a server. */
export interface TlsOptions {
  host: string;
  port: number;
  ca: string;
  cert: string;
  key: string;
}

/** The options that stand for one directive each. */
const DIRECTIVES = {
  port: "port",
  dir: "dir",
  password: "requirepass",
  tls: "tls-test-certificates",
  topology: "topology",
  shards: "shards",
  replicas: "replicas",
} as const;

/** A Redis-compatible server in this process. It serves until `close` or the end of the program. */
export class Server extends TestControls {
  /** Zero if it does not listen on TCP. */
  readonly port: number;
  /** An address for any Redis client. It holds no password. */
  readonly url: string;
  readonly #channel: Channel;
  readonly #handle: number;
  readonly #connections: Connections;

  /** @internal */
  constructor(channel: Channel, handle: number, port: number, url: string) {
    const connections = new Connections(channel, handle);
    super(connections);
    this.port = port;
    this.url = url;
    this.#channel = channel;
    this.#handle = handle;
    this.#connections = connections;
  }

  /** A connection of the caller's own, with no socket. */
  async connect(): Promise<Client> {
    return new Client(this.#channel, await this.#connections.connect());
  }

  /**
   * Options that give ioredis no socket: `new Redis(server.ioredisOptions())`. As with a mock, its
   * commands then run on the event loop's own thread.
   */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- The type is private to ioredis.
  ioredisOptions(): { Connector: any; enableReadyCheck: boolean } {
    // A server has loaded its data before it is given out, so it is always ready.
    return { Connector: connectorFor(this.#channel, this.#handle), enableReadyCheck: false };
  }

  /** The TLS port and certificates of a server that was started with `tls`. */
  async tls(): Promise<TlsOptions> {
    const client = await this.connect();
    const all = await client.call("CONFIG", "GET", "tls-*").finally(() => client.close());
    const settings = fieldsOf(all);
    if (settings["tls-test-certificates"] !== "yes") {
      throw new UsageError("the server was started without the tls option");
    }
    const read = (name: string) => readFile(settings[name] as string, "utf8");
    return {
      host: "127.0.0.1",
      port: Number(settings["tls-port"]),
      ca: await read("tls-ca-cert-file"),
      cert: await read("tls-client-cert-file"),
      key: await read("tls-client-key-file"),
    };
  }

  /** Saves the data if there is a `dir`, and stops the server. */
  close(): Promise<void> {
    return this.#connections.close();
  }

  protected send(request: readonly Arg[], commands: readonly Command[]): Promise<Buffer> {
    return this.#connections.send(request, commands);
  }
}

/** Starts a server, with its test controls on. */
export async function start(options: ServerOptions = {}): Promise<Server> {
  const names = Object.keys(DIRECTIVES) as (keyof typeof DIRECTIVES)[];
  expectOptions(options, [...names, "directives", "log"]);
  const lines = names.flatMap((name) =>
    options[name] === undefined ? [] : [directive(DIRECTIVES[name], options[name])],
  );
  const args = [
    ...directiveArgs(["enable-test-commands yes", ...lines]),
    ...directiveArgs(options.directives ?? []),
  ];
  const channel = new Channel("server", options.log);
  const handle = await channel.open(["start", ...args], Object.keys(options).length === 0);
  const ask = (method: string) => decodeText(channel.requestNow(handle, [method]));
  return new Server(channel, handle, ask("port") as number, ask("url") as string);
}

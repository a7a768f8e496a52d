import { UsageError } from "./errors.js";
import { expectOptions, expectType } from "./options.js";
import { type Arg, fieldsOf, type Reply } from "./resp.js";

/** A server of a topology that holds data. */
export interface NodeInfo {
  id: string;
  host: string;
  port: number;
  shard: number;
  role: "primary" | "replica";
  failed: boolean;
  lagging: boolean;
  /** In its shard's stream of writes. */
  offset: number;
}

type Control = (...args: Arg[]) => Promise<Reply>;

/** The nodes of a server that was started with `topology` or `replicas`, each known by its port. */
export class Nodes {
  readonly #control: Control;
  readonly #dropping: Control;

  /** @internal */
  constructor(control: Control, dropping: Control) {
    this.#control = control;
    this.#dropping = dropping;
  }

  /** Always in the same order, with the nodes that start as primaries first. */
  async list(): Promise<NodeInfo[]> {
    return ((await this.#control("NODE", "LIST")) as Reply[]).map((entry) => {
      const fields = fieldsOf(entry);
      return { ...fields, failed: fields.failed === 1, lagging: fields.lagging === 1 } as NodeInfo;
    });
  }

  primary(shard = 0): Promise<NodeInfo> {
    return this.#first(shard, "primary");
  }

  replica(shard = 0): Promise<NodeInfo> {
    return this.#first(shard, "replica");
  }

  /** Closes its connections and its port. A replica takes over, unless `failover` is false. */
  async fail(port: number, options: { failover?: boolean } = {}): Promise<void> {
    expectOptions(options, ["failover"]);
    await this.#dropping(
      "NODE",
      "FAIL",
      port,
      ...(options.failover === false ? ["NOFAILOVER"] : []),
    );
  }

  /** Brings it back with its data: as a replica, if it has been replaced. */
  async recover(port: number): Promise<void> {
    await this.#control("NODE", "RECOVER", port);
  }

  /** Promotes this replica, or this primary's best. It first catches up, unless `loseWrites`. */
  async failOver(port: number, options: { loseWrites?: boolean } = {}): Promise<void> {
    expectOptions(options, ["loseWrites"]);
    await this.#dropping("NODE", "FAILOVER", port, ...(options.loseWrites ? ["LOSEWRITES"] : []));
  }

  /** While it lags, a replica receives nothing. */
  async setLagging(port: number, lagging: boolean): Promise<void> {
    expectType("lagging", lagging, "boolean");
    await this.#control("NODE", "LAG", port, lagging ? "ON" : "OFF");
  }

  /** The port of the primary that owns a cluster's slot. */
  async slotOwner(slot: number): Promise<number> {
    return (await this.#control("SLOT", "OWNER", slot)) as number;
  }

  /** Moves a slot to the node's shard. With `partial`, it stops after that many keys. */
  async moveSlot(slot: number, port: number, options: { partial?: number } = {}): Promise<void> {
    expectOptions(options, ["partial"]);
    const limit = options.partial === undefined ? [] : ["PARTIAL", options.partial];
    await this.#control("SLOT", "MOVE", slot, port, ...limit);
  }

  async #first(shard: number, role: NodeInfo["role"]): Promise<NodeInfo> {
    const node = (await this.list()).find((each) => each.shard === shard && each.role === role);
    if (!node) throw new UsageError(`shard ${shard} has no ${role}`);
    return node;
  }
}

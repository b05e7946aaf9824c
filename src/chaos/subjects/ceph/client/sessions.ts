/** The cluster handles of the clients' process, and what is done through them. */

import { readFile } from "node:fs/promises";
import { constants } from "node:os";
import type { CephCall } from "./calls.ts";
import { cxx } from "./cxx.ts";
import { errorName, must, type Pointer, rados, textAt } from "./librados.ts";
import { HEAD, operate, type RadosAnswer } from "./operate.ts";

export interface Access {
  readonly conf: string;
  /** Such as client.admin. */
  readonly user: string;
  readonly pools: readonly string[];
  /** The path of another build than the system's. */
  readonly librados?: string;
  readonly namespace: string;
  readonly timeoutMs: number;
}

export interface Command {
  /** An OSD's number or a PG's name. Without it, the monitors. */
  readonly to?: number | string;
  readonly words: { readonly prefix: string; readonly [argument: string]: unknown };
  /** The path of a file to send with it. */
  readonly input?: string;
}

/** Pools are given by their places in `Access.pools`. */
export interface Errand {
  readonly client: number;
  readonly call: CephCall;
  readonly pool: number;
  /** The pool that a copy reads. */
  readonly source: number;
}

/** Each handle has its own map and connections, as a separate program would, and about a dozen threads. */
const MAX_HANDLES = 16;
const COMMAND_SECONDS = 5;

export function sessions(access: Access) {
  const admin = once(() => connect(access, COMMAND_SECONDS));
  // The run's own timeout comes first. This one, in whole seconds, only ends what the run has given up on.
  const seconds = Math.floor(access.timeoutMs / 1000) + 1;
  const poolsOn = (cluster: () => Promise<Pointer>) =>
    once(async () => Promise.all(access.pools.map(async (name) => openPool(await cluster(), name, access))));
  const adminPools = poolsOn(admin);
  const handles = Array.from({ length: MAX_HANDLES }, (_, at) => ({
    pools: poolsOn(once(() => connect(access, seconds))),
    // A process that follows a crash counts anew.
    name: `${process.pid}.${at}`,
    sent: 0,
    acked: 0,
  }));

  return {
    /** Shows that the library has loaded, and has the C++ calls if they are wanted. */
    load: async (wantsCxx: boolean): Promise<void> => void (wantsCxx && cxx()),
    connect: async (client: number): Promise<void> => void (await handles[client % MAX_HANDLES]!.pools()),
    async perform({ client, call, pool, source }: Errand): Promise<RadosAnswer> {
      const handle = handles[client % MAX_HANDLES]!;
      const pools = await handle.pools();
      if (!call.pipelined) return operate(pools[pool]!, call, pools[source]);
      const sent = ++handle.sent;
      const answer = await operate(pools[pool]!, call);
      return { ...answer, pipeline: { client: handle.name, sent, acked: ++handle.acked } };
    },
    async createSnapshot(pool: number): Promise<number> {
      const id = [0];
      must(await rados.createSnapshot((await adminPools())[pool], id), "create a snapshot");
      return Number(id[0]);
    },
    removeSnapshot: async ({ pool, id }: { pool: number; id: number }): Promise<void> =>
      must(await rados.removeSnapshot((await adminPools())[pool], id), `remove snapshot ${id}`),
    command: async (command: Command): Promise<string> => send(await admin(), command),
    refreshMap: async (): Promise<void> => must(await rados.latestMap(await admin()), "get the latest map"),
    async wipe(): Promise<void> {
      for (const pool of await handles[0]!.pools()) await wipe(pool);
    },
  };
}

export type Sessions = ReturnType<typeof sessions>;

/** Keeps a success, and tries again after a failure. */
function once<Result>(make: () => Promise<Result>): () => Promise<Result> {
  let made: Promise<Result> | undefined;
  return () => {
    made ??= make().catch((error) => {
      made = undefined;
      throw error;
    });
    return made;
  };
}

async function connect({ conf, user }: Access, timeoutSeconds: number): Promise<Pointer> {
  const made = [0n];
  must(rados.create(made, "ceph", user, 0), `act as ${user}`);
  const cluster = made[0]!;
  try {
    must(rados.readConfig(cluster, conf), `read ${conf}`);
    const options = {
      client_mount_timeout: COMMAND_SECONDS,
      rados_mon_op_timeout: COMMAND_SECONDS,
      rados_osd_op_timeout: timeoutSeconds,
    };
    for (const [name, value] of Object.entries(options))
      must(rados.setConfig(cluster, name, `${value}`), `set ${name}`);
    must(await rados.connect(cluster), `reach the monitors as ${user}`);
    return cluster;
  } catch (error) {
    await rados.shutdown(cluster);
    throw error;
  }
}

async function openPool(cluster: Pointer, pool: string, { namespace }: Access): Promise<Pointer> {
  const made = [0n];
  must(await rados.openPool(cluster, pool, made), `open the pool ${pool}`);
  rados.setNamespace(made[0], namespace);
  return made[0]!;
}

async function send(cluster: Pointer, { to, words, input }: Command): Promise<string> {
  const [output, outputLength, remark, remarkLength] = [[0n], [0], [0n], [0]] as const;
  // Ceph refuses a weight that has no decimal point.
  const json = JSON.stringify({ format: "json", ...words }).replace(/"weight":\d+(?=[,}])/, "$&.0");
  const bytes = input === undefined ? null : await readFile(input);
  const rest = [[json], 1, bytes, bytes?.length ?? 0, output, outputLength, remark, remarkLength];
  const status = await (to === undefined
    ? rados.monCommand(cluster, ...rest)
    : (typeof to === "number" ? rados.osdCommand : rados.pgCommand)(cluster, to, ...rest));
  const [text, why] = [textAt(output[0], outputLength[0]), textAt(remark[0], remarkLength[0])];
  rados.freeBuffer(output[0]);
  rados.freeBuffer(remark[0]);
  if (status >= 0) return text;
  const asked = to === undefined ? "the monitor" : typeof to === "number" ? `osd.${to}` : `PG ${to}`;
  throw new Error(`${asked} answered "${words.prefix}" with ${errorName(status)} ${why}`.trim());
}

/** A listing keeps to the pool handle's namespace. */
async function wipe(pool: Pointer): Promise<void> {
  const listing = [0n];
  rados.setReadSnapshot(pool, HEAD);
  must(rados.openListing(pool, listing), "list the objects");
  try {
    for (;;) {
      const name = [""];
      const status = await rados.nextListed(listing[0], name, null, null);
      if (status === -constants.errno.ENOENT) return;
      must(status, "list the objects");
      const answer = await operate(pool, { key: name[0]!, value: [["remove"]] });
      if ("error" in answer && answer.error !== "ENOENT") throw new Error(`cannot remove ${name[0]}: ${answer.error}`);
    }
  } finally {
    rados.closeListing(listing[0]);
  }
}

/** The cluster handles of the clients' process, and what is done through them. */

import { constants } from "node:os";
import type { RadosCall } from "../../../../../checkers/models/rados/simulation/workload.ts";
import { errorName, must, type Pointer, rados, textAt } from "./librados.ts";
import { operate, type RadosAnswer } from "./operate.ts";

export interface Access {
  readonly conf: string;
  /** Such as client.admin. */
  readonly user: string;
  readonly pool: string;
  readonly namespace: string;
  readonly timeoutMs: number;
}

export interface Command {
  /** An OSD's number or a PG's name. Without it, the monitors. */
  readonly to?: number | string;
  readonly words: { readonly prefix: string; readonly [argument: string]: unknown };
}

/** Each handle has its own map and connections, as a separate program would, and about a dozen threads. */
const MAX_HANDLES = 16;
const COMMAND_SECONDS = 5;

export function sessions(access: Access) {
  const admin = once(() => connect(access, COMMAND_SECONDS));
  // The run's own timeout comes first. This one, in whole seconds, only ends what the run has given up on.
  const seconds = Math.floor(access.timeoutMs / 1000) + 1;
  const pools = Array.from({ length: MAX_HANDLES }, () => {
    const cluster = once(() => connect(access, seconds));
    return once(async () => openPool(await cluster(), access));
  });
  const poolOf = (client: number): Promise<Pointer> => pools[client % MAX_HANDLES]!();

  return {
    /** Does nothing, but shows that the library has loaded. */
    load: async (): Promise<void> => {},
    connect: async (client: number): Promise<void> => void (await poolOf(client)),
    perform: async ({ client, call }: { client: number; call: RadosCall }): Promise<RadosAnswer> =>
      operate(await poolOf(client), call),
    command: async (command: Command): Promise<string> => send(await admin(), command),
    refreshMap: async (): Promise<void> => must(await rados.latestMap(await admin()), "get the latest map"),
    wipe: async (): Promise<void> => wipe(await poolOf(0)),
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

async function openPool(cluster: Pointer, { pool, namespace }: Access): Promise<Pointer> {
  const made = [0n];
  must(await rados.openPool(cluster, pool, made), `open the pool ${pool}`);
  rados.setNamespace(made[0], namespace);
  return made[0]!;
}

async function send(cluster: Pointer, { to, words }: Command): Promise<string> {
  const [output, outputLength, remark, remarkLength] = [[0n], [0], [0n], [0]] as const;
  // Ceph refuses a weight that has no decimal point.
  const json = JSON.stringify({ format: "json", ...words }).replace(/"weight":\d+(?=[,}])/, "$&.0");
  const rest = [[json], 1, null, 0, output, outputLength, remark, remarkLength];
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

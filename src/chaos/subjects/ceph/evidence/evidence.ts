/** Saves the cluster's maps, and what each OSD holds and has logged of the objects in doubt. One failure stops no other part. */

import { appendFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../../../../histories/errors.ts";
import { linesSince, sizeOf } from "../../../cluster/logs.ts";
import type { Member, Osd } from "../admin/daemons.ts";
import { inBatches, mapOf, type Placement, queryPg } from "../admin/health.ts";
import type { Link } from "../admin/link.ts";
import type { Access } from "../client/sessions.ts";
import { copyIn } from "./pg-export.ts";
import { type Holding, sideBySide } from "./side-by-side.ts";

/** What the evidence needs of a cluster. */
interface Witnessed {
  readonly link: Link;
  readonly access: Access;
  readonly members: readonly Member[];
  readonly reach: { readonly osds: readonly Osd[]; readonly tools?: string };
  may(act: "stores"): boolean;
  placementOf(object: string): Promise<Placement>;
}

type Placements = ReadonlyMap<string, Placement>;

const MAPS = { "osd-map": "osd dump", "crush-map": "osd crush dump", "mon-map": "mon dump" };
const EARLIER_EPOCHS = 50;
const SEARCHED_LOG_BYTES = 16 << 20;
const MAX_LOG_LINES = 5000;

export async function saveState(
  cluster: Witnessed,
  folder: string,
  objects: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  const placements = await saveMaps(cluster, folder, objects);
  await attempt(folder, "the PGs' log lines", () => saveLogLines(cluster.members, folder, placements));
  if (placements.size > 0 && cluster.may("stores")) await saveCopies(cluster, folder, placements, signal);
}

async function saveMaps(cluster: Witnessed, folder: string, objects: readonly string[]): Promise<Placements> {
  const { link } = cluster;
  const placements = new Map<string, Placement>();
  const save = (name: string, get: () => Promise<unknown>): Promise<void> =>
    attempt(folder, name, async () => writeJson(join(folder, `${name}.json`), await get()));
  const saveEarlierMaps = async (): Promise<void> => {
    const { epoch: newest } = (await mapOf(link)).map;
    const { osdmap_first_committed: oldest } = await link.ask<{ osdmap_first_committed: number }>({ prefix: "report" });
    const epochs = Array.from({ length: Math.min(EARLIER_EPOCHS, newest - oldest) }, (_, age) => newest - 1 - age);
    await mkdir(join(folder, "osd-maps"), { recursive: true });
    await inBatches(epochs, (epoch) => save(`osd-maps/${epoch}`, () => link.ask({ prefix: "osd dump", epoch })));
  };
  await Promise.all([
    ...Object.entries(MAPS).map(([name, prefix]) => save(name, () => link.ask({ prefix }))),
    ...objects.map((name) => attempt(folder, name, async () => placements.set(name, await cluster.placementOf(name)))),
    attempt(folder, "osd-maps", saveEarlierMaps),
  ]);
  await save("placements", async () => Object.fromEntries(placements));
  await Promise.all(pgsIn(placements).map((pgid) => save(`pg-${pgid}`, () => queryPg(link, pgid))));
  return placements;
}

/** What all the daemons said of each PG, in the order of the times that open their lines. */
async function saveLogLines(members: readonly Member[], folder: string, placements: Placements): Promise<void> {
  if (members.length === 0 || placements.size === 0) return;
  const lines = members.flatMap(({ name, log }) =>
    linesSince(log, Math.max(0, sizeOf(log) - SEARCHED_LOG_BYTES))
      .filter((line) => /^\d{4}-\d\d-\d\dT/.test(line))
      .map((line) => line.replace(" ", ` ${name} `)),
  );
  for (const pgid of pgsIn(placements)) {
    const mention = new RegExp(`[ [(]${pgid.replace(".", "\\.")}(s\\d+)?(?![\\w.])`);
    const found = lines.filter((line) => mention.test(line)).sort();
    await writeFile(join(folder, `pg-${pgid}.log`), `${found.slice(-MAX_LOG_LINES).join("\n")}\n`);
  }
}

/** It stops every OSD at once, so that none can repair another. */
async function saveCopies(
  cluster: Witnessed,
  folder: string,
  placements: Placements,
  signal: AbortSignal,
): Promise<void> {
  const { osds } = cluster.reach;
  if (osds.length === 0) return;
  await Promise.all(osds.map(({ daemon }) => daemon.kill()));
  const holdings = new Map([...placements.keys()].map((name) => [name, [] as Holding[]]));
  const saveStore = async (osd: Osd): Promise<void> => {
    // The map no longer lists an OSD that is down, so the store is asked. A shard is named like 1.3s0.
    for (const piece of (await osd.tool(["--op", "list-pgs"], signal)).split("\n")) {
      const objects = [...placements].filter(([, { pgid }]) => pgid === piece.split("s")[0]);
      if (objects.length === 0) continue;
      await mkdir(join(folder, osd.name), { recursive: true });
      const file = join(folder, osd.name, `pg-${piece}.export`);
      await osd.tool(["--op", "export", "--pgid", piece, "--file", file], signal);
      const exported = await readFile(file);
      for (const [name] of objects) {
        const object = copyIn(exported, name, cluster.access.namespace);
        // While shards move, an OSD can hold two of one object.
        const isSecond = holdings.get(name)!.some((other) => other.osd === osd.name);
        holdings.get(name)!.push({ osd: osd.name, piece, object });
        await writeJson(
          join(folder, osd.name, `${encodeURIComponent(name)}${isSecond ? `.${piece}` : ""}.json`),
          object ?? null,
        );
      }
    }
  };
  await Promise.all(osds.map((osd) => attempt(folder, osd.name, () => saveStore(osd))));
  for (const [name, { pgid, acting, acting_primary }] of placements) {
    const title = `${name} is in PG ${pgid}, whose acting set is [${acting}] and whose primary is osd.${acting_primary}.`;
    const columns = holdings
      .get(name)!
      .sort((a, b) => `${a.piece} ${a.osd}`.localeCompare(`${b.piece} ${b.osd}`, "en", { numeric: true }));
    await writeFile(join(folder, `${encodeURIComponent(name)}.txt`), sideBySide(title, columns));
  }
}

function pgsIn(placements: Placements): string[] {
  return [...new Set([...placements.values()].map(({ pgid }) => pgid))];
}

async function attempt(folder: string, what: string, work: () => Promise<unknown>): Promise<void> {
  await work().catch((error) => appendFile(join(folder, "not-saved.txt"), `${what}: ${messageOf(error)}\n`));
}

function writeJson(path: string, data: unknown): Promise<void> {
  return writeFile(path, `${JSON.stringify(data, null, 2)}\n`);
}

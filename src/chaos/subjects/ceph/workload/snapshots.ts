/** One pool's self-managed snapshots: a few are alive at a time, and the oldest gives way to a new one. */

import { messageOf } from "../../../../../histories/errors.ts";
import type { Link } from "../admin/link.ts";

const MAX_ALIVE = 4;
const WRITES_PER_SNAPSHOT = 40;

export class Snapshots {
  private readonly link: Link;
  private readonly pool: number;
  /** The newest first, with how many open operations read each or roll back to it. */
  private alive: { readonly id: number; users: number }[] = [];
  /** By object, those to which a rollback may yet be applied. They are kept, or it would remove the object. */
  private readonly pinned = new Map<string, Set<number>>();
  /** Those that the monitors still have. */
  private readonly made = new Set<number>();
  private writes = 0;
  private turning: Promise<void> | undefined;

  constructor(link: Link, pool: number) {
    this.link = link;
    this.pool = pool;
  }

  /** Those that a new operation may use. Any older one is only waiting for its users. */
  get usable(): number[] {
    return this.alive.slice(0, MAX_ALIVE).map(({ id }) => id);
  }

  contextFor(key: string): number[] {
    if (++this.writes >= WRITES_PER_SNAPSHOT) {
      // The monitors may be away. The next write tries again, and nothing knows of a snapshot that got no answer.
      this.turning ??= this.turn()
        .catch(() => {})
        .finally(() => (this.turning = undefined));
    }
    return [...new Set([...this.alive.map(({ id }) => id), ...(this.pinned.get(key) ?? [])])].sort((a, b) => b - a);
  }

  use(id: number): void {
    this.alive.find((snapshot) => snapshot.id === id)!.users++;
  }

  release(id: number): void {
    this.alive.find((snapshot) => snapshot.id === id)!.users--;
  }

  pin(id: number, key: string): void {
    this.pinned.set(key, (this.pinned.get(key) ?? new Set<number>()).add(id));
  }

  /** For once the workload has ended. */
  async removeAll(): Promise<void> {
    await this.turning;
    for (const id of this.made) await this.remove(id);
  }

  /** Takes a snapshot, and removes those that it leaves unneeded. */
  async turn(): Promise<void> {
    const id = await this.link.request("createSnapshot", this.pool);
    this.made.add(id);
    this.writes = 0;
    this.alive = [{ id, users: 0 }, ...this.alive].filter(({ users }, age) => age < MAX_ALIVE || users > 0);
    const needed = new Set([
      ...this.alive.map((each) => each.id),
      ...[...this.pinned.values()].flatMap((ids) => [...ids]),
    ]);
    for (const old of this.made) if (!needed.has(old)) await this.remove(old);
  }

  private async remove(id: number): Promise<void> {
    await this.link.request("removeSnapshot", { pool: this.pool, id }).catch((error) => {
      // An earlier try, which got no answer, has removed it.
      if (!messageOf(error).includes("ENOENT")) throw error;
    });
    this.made.delete(id);
  }
}

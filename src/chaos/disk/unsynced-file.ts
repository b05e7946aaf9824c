/**
 * What one file held before its unsynced changes, sector by sector.
 *
 * The kernel may write anything back at any time. So wherever calls race and their order is in doubt, a change is taken
 * to be durable: that can miss a bug, but it is a state that a real power loss could leave.
 */

import type { Change } from "./journal.ts";

export const SECTOR = 512;
/** The kernel writes whole pages. */
const SECTORS_A_PAGE = 8;
/** Past the end of the file there is nothing to save, and no need to list more than this. */
const MAX_NEW_BYTES = 64 << 20;
const ZEROS = Buffer.alloc(0);

/** By sector. Where an image is short, zeros follow. */
export type Images = Map<number, Buffer>;

export interface Resize {
  readonly from: number;
  readonly to: number;
  outcome: "unknown" | "done" | "failed";
}

/** The changes from the start of one sync to that of the next. A sync that succeeds covers the epochs before it. */
interface Epoch {
  size: number;
  readonly images: Images;
  readonly resizes: Resize[];
  readonly handles: Set<string>;
  hasPlainWrite: boolean;
  isOpen: boolean;
}

/** The file as its last sync left it. It has no size where that is the present one. */
export interface SyncedState {
  readonly size: number | undefined;
  readonly images: Images;
  readonly resizes: readonly Resize[];
}

export class UnsyncedFile {
  /** The daemons that have changed it. */
  readonly writers = new Set<number>();
  private epochs: Epoch[] = [];
  /** Sectors whose sync failed. Linux marks their pages clean, so no later sync writes them. */
  private readonly unwritten: Images = new Map();
  /** Writes with O_SYNC or O_DSYNC that are under way. */
  private readonly syncing: (readonly [number, number])[] = [];

  get isClean(): boolean {
    return this.epochs.length === 0 && this.unwritten.size === 0;
  }

  /** About what it takes to hold. */
  get bytes(): number {
    return SECTOR * this.epochs.reduce((sum, { images, resizes }) => sum + images.size + resizes.length, 0);
  }

  /** For a resize, it gives the record in which to note the outcome. */
  change({ how, handle, size, from, to, old }: Change): Resize | undefined {
    if (!this.epochs.at(-1)?.isOpen) {
      this.epochs.push({
        size,
        images: new Map(),
        resizes: [],
        handles: new Set(),
        hasPlainWrite: false,
        isOpen: true,
      });
    }
    const epoch = this.epochs.at(-1)!;
    epoch.handles.add(handle);
    const [first, end] = sectorsOf(from, Math.min(to, Math.max(from, size) + MAX_NEW_BYTES));
    let copy: Buffer | undefined;
    for (let sector = first; sector < end; sector++) {
      if (epoch.images.has(sector)) continue;
      const at = (sector - first) * SECTOR;
      copy ??= Buffer.from(old);
      epoch.images.set(sector, at < old.length ? copy.subarray(at, at + SECTOR) : ZEROS);
    }
    for (const sector of this.unwritten.keys()) {
      if (first < end && pageOf(sector) >= pageOf(first) && pageOf(sector) <= pageOf(end - 1))
        this.unwritten.delete(sector);
    }
    if (how === "write") epoch.hasPlainWrite = true;
    if (how === "synced-write") this.syncing.push([from, to]);
    if (how !== "resize") return undefined;
    epoch.resizes.push({ from: size, to: from, outcome: "unknown" });
    return epoch.resizes.at(-1);
  }

  /** Gives what to call if it succeeds. */
  beginSync(): () => void {
    const covered = [...this.epochs];
    for (const epoch of covered) epoch.isOpen = false;
    return () => {
      this.epochs = this.epochs.filter((epoch) => !covered.includes(epoch));
    };
  }

  /** Linux would tell each descriptor of the error, and we tell one. So nothing is lost that another has written. */
  failSync(handle: string): void {
    const epoch = this.epochs.at(-1);
    if (!epoch?.isOpen || epoch.resizes.length > 0 || [...epoch.handles].some((other) => other !== handle)) return;
    for (const [sector, image] of epoch.images) this.unwritten.set(sector, image);
  }

  synced(): SyncedState {
    // The oldest image of a sector goes in last, and stays.
    const images = new Map([...this.epochs.toReversed().flatMap(({ images }) => [...images]), ...this.unwritten]);
    const resizes = this.epochs.flatMap(({ resizes }) => resizes.filter(({ outcome }) => outcome !== "failed"));
    return { size: this.epochs[0]?.size, images, resizes };
  }

  /** Such a write syncs its own range and the size. Those under way go with it, since appends land in any order. */
  endSyncedWrite(from: number, to: number): void {
    const ranges = [...this.syncing.splice(0), [from, to] as const];
    const { epochs } = this;
    if (epochs.some(({ resizes }) => resizes.length > 0) || !epochs.some(({ hasPlainWrite }) => hasPlainWrite)) {
      this.epochs = [];
    }
    for (const epoch of this.epochs) {
      for (const range of ranges) {
        const [first, end] = sectorsOf(...range);
        for (let sector = first; sector < end; sector++) epoch.images.delete(sector);
        epoch.size = Math.max(epoch.size, range[1]);
      }
    }
  }
}

function sectorsOf(from: number, to: number): [first: number, end: number] {
  return from < to ? [Math.floor(from / SECTOR), Math.ceil(to / SECTOR)] : [0, 0];
}

function pageOf(sector: number): number {
  return Math.floor(sector / SECTORS_A_PAGE);
}

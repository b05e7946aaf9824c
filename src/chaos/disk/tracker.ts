/** Runs a cluster's daemons under the tracker of native/, and keeps up with its journal. docs/disk-faults.md is the guide. */

import { once } from "node:events";
import { chmodSync, chownSync, existsSync, mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { AlibiError, messageOf } from "../../../histories/errors.ts";
import { type Booking, FOLDER_MODE } from "../cluster/booking.ts";
import type { Launcher } from "../cluster/launch.ts";
import { buildTracker } from "./build.ts";
import { Control } from "./control.ts";
import { Journal } from "./journal.ts";
import type { Dropped } from "./losses.ts";
import { PageCache } from "./page-cache.ts";
import { bytesOf, freshPlacesIn, isWithin, type RawPath, rawOf, survey } from "./paths.ts";
import { type Outage, takeBack } from "./take-back.ts";
import { Tracked } from "./tracked.ts";

export interface Tracking {
  readonly disk: boolean;
  readonly clock: boolean;
  /** Keep what is needed to take changes back. */
  readonly undo: boolean;
  /** Files that need not outlast a power loss. They are left alone. */
  readonly volatile: readonly RegExp[];
}

/** The tracker has failed, which says nothing of the subject. */
export class TrackingError extends AlibiError {}

const POLL_MILLIS = 100;
/** SQLite's index of its log, Python's compiled modules and the JVM's counters are all made anew. */
const ALWAYS_VOLATILE = /-shm$|(^|\/)(__pycache__|hsperfdata_[^/]*)(\/|$)/;

export class Tracker {
  /** Files that are the run's evidence, and so are left alone. */
  logs: () => readonly string[] = () => [];
  private readonly program: string;
  private readonly tracking: Tracking;
  private readonly onError: (error: unknown) => void;
  private readonly folder: string;
  private readonly limbo: string;
  /** The cluster's files come first. */
  private readonly roots: string[];
  private readonly journal: Journal;
  private readonly cache = new PageCache();
  /** By number. */
  private readonly daemons: Tracked[] = [];
  private readonly timer: NodeJS.Timeout;
  private isClosed = false;

  static async open(booking: Booking, tracking: Tracking, onError: (error: unknown) => void): Promise<Tracker> {
    mkdirSync(booking.tracking);
    chmodSync(booking.tracking, FOLDER_MODE);
    return new Tracker(await buildTracker(booking), booking, tracking, onError);
  }

  private constructor(program: string, booking: Booking, tracking: Tracking, onError: (error: unknown) => void) {
    this.program = program;
    this.tracking = tracking;
    this.onError = onError;
    this.folder = realpathSync(booking.tracking);
    this.limbo = join(this.folder, "limbo");
    mkdirSync(this.limbo);
    chmodSync(this.limbo, FOLDER_MODE);
    this.roots = [realpathSync(booking.files)];
    this.journal = new Journal(join(this.folder, "journal"));
    this.timer = setInterval(() => this.guarded(() => this.catchUp()), POLL_MILLIS);
  }

  /** Daemons of one name are lives of the same one. */
  daemon(name: string): Tracked {
    const known = this.daemons.find((daemon) => daemon.name === name);
    if (known) return known;
    const number = this.daemons.length;
    const control = new Control(join(this.folder, `control-${number}`));
    control.set("recording", Number(this.tracking.undo));
    this.daemons.push(new Tracked(name, number, control, this));
    return this.daemons[number]!;
  }

  launcher(name: string): Launcher {
    const daemon = this.daemon(name);
    return {
      command: (program, args, { cwd, env = {}, uid = "", gid = "" }) => {
        this.prepareStart(daemon, [...args, ...Object.values(env), cwd ?? ""]);
        const modes = (this.tracking.disk ? "d" : "") + (this.tracking.clock ? "c" : "");
        const limbo = join(this.limbo, String(daemon.number));
        mkdirSync(limbo, { recursive: true, mode: 0o700 });
        if (typeof uid === "number") chownSync(limbo, uid, -1);
        const own = [this.journal.path, daemon.control.path, limbo, daemon.number, modes, uid, gid];
        return [this.program, [...own.map(String), ...this.roots, "--", program, ...args]];
      },
      follow: (status) => this.follow(daemon, status),
    };
  }

  catchUp(): void {
    if (this.isClosed) return;
    const before = Math.floor(this.journal.offset / 2 ** 20);
    for (const record of this.journal.newRecords()) {
      this.daemons[record.daemon]!.learn(record.body);
      this.cache.apply(record);
    }
    this.cache.trim();
    const consumed = Math.floor(this.journal.offset / 2 ** 20);
    if (consumed > before) for (const { control } of this.daemons) control.set("consumedMib", consumed);
  }

  /** Why a daemon may have failed through no fault of its own. */
  refusal(name?: string): string | undefined {
    this.catchUp();
    return this.daemons.find((daemon) => (name ?? daemon.name) === daemon.name && daemon.refusal)?.refusal;
  }

  /** Makes all that has been written so far durable. */
  sync(): void {
    this.catchUp();
    this.cache.writeBack();
  }

  /** The daemons must be gone. Gives what each has lost. */
  takeBack(daemons: readonly Tracked[], terms: Pick<Outage, "tearing" | "random">): Map<number, Dropped[]> {
    const isFirst = daemons.some(({ hasLostPower }) => !hasLostPower);
    for (const daemon of daemons) [daemon.hasLostPower, daemon.stamps] = [true, undefined];
    const logs = new Set(
      this.logs()
        .filter(existsSync)
        .map((path) => rawOf(realpathSync(path))),
    );
    const layout = {
      roots: this.roots.map(rawOf),
      limbo: rawOf(this.limbo),
      shown: this.shown,
      isVolatile: (path: RawPath) => logs.has(path) || this.isVolatile(path),
      othersDirectories: this.daemons.flatMap((other) => (daemons.includes(other) ? [] : [...other.directories])),
    };
    try {
      return takeBack(this.cache, { ...terms, daemons: new Set(daemons.map(({ number }) => number)), isFirst }, layout);
    } catch (error) {
      throw new TrackingError("cluster", `what was not synced could not be taken back: ${messageOf(error)}`);
    }
  }

  readonly shown = (path: RawPath): string => {
    const text = bytesOf(path).toString();
    return isWithin(text, this.roots[0]!) ? text.slice(this.roots[0]!.length + 1) : text;
  };

  readonly isVolatile = (path: RawPath): boolean => {
    const name = this.shown(path);
    return [ALWAYS_VOLATILE, ...this.tracking.volatile].some((pattern) => name.search(pattern) >= 0);
  };

  /** Daemons that are left running keep their tracker, which from here on only lets their calls through. */
  close(): void {
    if (this.isClosed) return;
    clearInterval(this.timer);
    for (const { control } of this.daemons) control.set("recording", 0);
    this.guarded(() => this.sync());
    this.isClosed = true;
    for (const { control } of this.daemons) control.close();
    this.journal.close();
  }

  private prepareStart(daemon: Tracked, words: readonly string[]): void {
    for (const place of freshPlacesIn(words, this.folder)) {
      if (!this.roots.some((root) => isWithin(place, root))) this.roots.push(place);
    }
    if (!daemon.stamps?.size) return;
    // What the subject or a tool has changed while the daemon was down is not ours to take back.
    const now = this.stampsOf(daemon);
    for (const [id, stamp] of daemon.stamps) if (now.get(id) !== stamp) this.cache.writeBack(id);
  }

  private stampsOf(daemon: Tracked): Map<string, string> {
    this.catchUp();
    return this.cache.stamps(daemon.number, survey(this.roots.map(rawOf)));
  }

  /** native/main.c says what `status` carries. */
  private follow(daemon: Tracked, status: Readable): ReturnType<Launcher["follow"]> {
    let said = "";
    status.setEncoding("utf8").on("data", (text: string) => {
      said += text;
    });
    const failure = (): TrackingError => {
      const cause = said.replace(/^\+|-$/g, "") || "it was killed";
      return new TrackingError(
        "cluster",
        `the tracker of ${daemon.name}, which disk and clock faults need, failed: ${cause}`,
      );
    };
    const closed = once(status, "close");
    daemon.gone = closed.then(() => {
      if (said !== "+-") this.onError(failure());
      if (this.tracking.undo && !this.isClosed)
        this.guarded(() => Object.assign(daemon, { stamps: this.stampsOf(daemon) }));
    }, this.onError);
    const attached = Promise.race([once(status, "data"), closed]).then(() => {
      if (!said.startsWith("+")) throw failure();
    });
    return { attached, gone: daemon.gone };
  }

  private guarded(step: () => unknown): void {
    try {
      step();
    } catch (error) {
      this.onError(error);
    }
  }
}

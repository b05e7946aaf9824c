/** One operation on its way through its steps, as an OSD runs it. docs/rados.md gives the same rules as tables. */

import { entry, everyFrom, get, merge, remove, removeRange } from "../../../graph/sorted-map.ts";
import type { Entries } from "./bytes.ts";
import { type Bytes, compareSigned } from "./bytes.ts";
import { frozenIn, type Logged } from "./clones.ts";
import { type Data, NO_DATA, truncate, write, zero } from "./data.ts";
import {
  type Compare,
  type Comparison,
  ENDINGS,
  type Mutation,
  type ObjectOp,
  type RadosStep,
  type Read,
} from "./operation.ts";
import {
  ABOVE,
  AT_LEAST,
  admitsVersion,
  type Bound,
  EXACTLY,
  leastVersion,
  MISSING,
  type RadosState,
  type StoredObject,
} from "./state.ts";

const { ok: OK, ENOENT, EEXIST, ENODATA, ECANCELED, ERANGE, EOVERFLOW, EINVAL, EROFS } = ENDINGS;

export class Execution implements StoredObject {
  exists: boolean;
  data: Data;
  xattrs: Entries;
  omap: Entries;
  header: Entries;
  /** The version from before the operation, until `finish`. */
  version: number;
  bound: Bound;
  /** The object as the operation found it. Comparisons and reads see this, not the work of earlier steps. */
  readonly before: StoredObject;
  /** Whether a step removed the object. */
  removed = false;
  /** Whether a range removal met a key that the operation itself had added. */
  metNewKey = false;
  /** Whether the steps so far raise the version. */
  raises: Logged = "no";

  private readonly state: RadosState;
  private readonly op: ObjectOp;
  private readonly rangesMissNewKeys: boolean;
  private rolledBack = false;
  /** After a step creates, removes or clears, an OSD looks partly at what was stored and partly at what is pending. */
  private irregular = false;

  constructor(state: RadosState, op: ObjectOp, rangesMissNewKeys = false) {
    const before = op.snap === undefined ? state.head : (frozenIn(state, op.snap) ?? MISSING);
    this.exists = before.exists;
    this.data = before.data;
    this.xattrs = before.xattrs;
    this.omap = before.omap;
    this.header = before.header;
    this.version = before.version;
    this.bound = before.bound;
    this.before = before;
    this.state = state;
    this.op = op;
    this.rangesMissNewKeys = rangesMissNewKeys;
  }

  /** The `ENDINGS` that the next step can have. */
  endings(step: RadosStep): number {
    const { op, state, exists } = this;
    if (!op.writes && !exists) return ENOENT;
    if (op.writes && op.snap !== undefined) return frozenIn(state, op.snap) ? EROFS : EROFS | ENOENT;
    switch (step.name) {
      case "create":
        return exists && step.exclusive ? EEXIST : OK;
      case "write-full":
      case "write":
      case "append":
      case "truncate":
      case "zero":
      case "setxattr":
      case "omap-set":
      case "omap-set-header":
        return OK;
      case "remove":
      case "rmxattr":
      case "omap-rm":
      case "omap-rm-range":
      case "omap-clear":
      case "assert-exists":
      case "stat":
        return exists ? OK : ENOENT;
      case "rollback":
        // Only a pool snapshot has a name for the client to look up.
        return typeof step.snap === "number" || frozenIn(state, step.snap) ? OK : ENOENT;
      case "copy-from":
        // The errors are the source's: it has gone, or has another version.
        return OK | ENOENT | ERANGE | EOVERFLOW;
      case "assert-version":
        return this.versionEndings(step.version);
      case "cmpxattr":
      case "omap-cmp": {
        const { xattrs, omap } = this.before;
        const endings = comparisonEndings(step, get(step.name === "cmpxattr" ? xattrs : omap, step.key) ?? "");
        if (this.irregular) return endings | comparisonEndings(step, "") | ENOENT;
        if (exists) return endings;
        return state.tombstone && step.name === "cmpxattr" ? endings | ENOENT : ENOENT;
      }
      case "getxattr":
        if (!exists || this.irregular) return OK | ENODATA | ENOENT;
        return get(this.before.xattrs, step.key) === undefined ? ENODATA : OK;
      default:
        return !exists || this.irregular ? OK | ENOENT : OK;
    }
  }

  /** The object that a read step must describe, or undefined where what it returns is irregular. */
  seenBy(step: Read): StoredObject | undefined {
    if (!this.op.writes || step.name === "stat") return this;
    if (!this.exists || this.irregular) return undefined;
    return step.name === "read" && this.data.size !== this.before.data.size ? undefined : this.before;
  }

  /** Takes a step that can end well. */
  take(step: RadosStep): void {
    if (step.name === "assert-version" && this.before.exists) {
      this.version = step.version;
      this.bound = EXACTLY;
    } else if (this.op.writes) this.mutate(step as Mutation);
  }

  /** The versions that the operation can report, from `least` up to `most`; undefined if its report means nothing. */
  versions(): { least: number; most: number } | undefined {
    if (this.rolledBack || (!this.exists && !this.before.exists)) return undefined;
    const least = leastVersion(this) + (this.raises === "yes" ? 1 : 0);
    return { least, most: this.raises === "no" && this.bound === EXACTLY ? least : Number.POSITIVE_INFINITY };
  }

  /** The object that the steps leave, or undefined if it cannot have the reported version. */
  finish(): StoredObject | undefined {
    const { exists, data, xattrs, omap, header, before, raises } = this;
    let { version, bound } = this;
    const versions = this.op.version === undefined ? undefined : this.versions();
    if (versions) {
      version = this.op.version!;
      bound = EXACTLY;
      if (version < versions.least || version > versions.most) return undefined;
    } else if (!exists && !before.exists) return before;
    else if (raises === "yes") {
      // To count the writes that timed out would tell apart states that the search can otherwise merge.
      if (this.op.isAcknowledged) version = leastVersion(this);
      bound = ABOVE;
    } else if (raises === "perhaps" && bound === EXACTLY) bound = AT_LEAST;
    if (raises === "no" && version === before.version && bound === before.bound) return before;
    return { exists, data, xattrs, omap, header, version, bound };
  }

  private versionEndings(asserted: number): number {
    const { before } = this;
    if (asserted === 0) return before.exists ? EINVAL : EINVAL | EOVERFLOW;
    // A tombstone has a version of its own, which the history need not show.
    if (!before.exists) return this.state.tombstone ? OK | ERANGE | EOVERFLOW : EOVERFLOW;
    return (
      (admitsVersion(this, asserted) ? OK : 0) |
      (this.bound !== EXACTLY || asserted < this.version ? ERANGE : 0) |
      (this.removed || asserted > leastVersion(this) ? EOVERFLOW : 0)
    );
  }

  /** Guards and reads fall through, with no effect. */
  private mutate(step: Mutation): void {
    switch (step.name) {
      case "create":
        this.touch();
        break;
      case "remove":
        this.replaceWith(MISSING);
        break;
      case "rollback":
        this.rolledBack = true;
        this.replaceWith(frozenIn(this.state, step.snap) ?? MISSING);
        break;
      case "copy-from":
        this.replaceWith({ ...MISSING, ...step, exists: true, data: write(NO_DATA, 0, step.payload) });
        break;
      case "write-full":
        this.touch().data = write(NO_DATA, 0, step.payload);
        break;
      case "write":
        this.touch().data = write(this.data, step.off, step.payload);
        break;
      case "append":
        this.touch().data = write(this.data, this.data.size, step.payload);
        break;
      case "truncate":
        if (this.exists) this.touch().data = truncate(this.data, step.size);
        break;
      case "zero": {
        const { data } = this;
        const end = step.off + step.len;
        if (step.off >= data.size) break;
        this.touch().data = end >= data.size ? truncate(data, step.off) : zero(data, step.off, end);
        break;
      }
      case "setxattr":
        this.touch().xattrs = merge(this.xattrs, step.entries);
        break;
      case "rmxattr":
        this.touch().xattrs = remove(this.xattrs, step.key);
        break;
      case "omap-set":
        this.touch().omap = merge(this.omap, step.entries);
        break;
      case "omap-rm":
        this.touch();
        for (const key of step.keys) this.omap = remove(this.omap, key);
        break;
      case "omap-rm-range":
        this.touch().omap = merge(removeRange(this.omap, step.from, step.to), this.missedKeys(step.from, step.to));
        break;
      case "omap-clear":
        if (this.omap !== null || this.header !== null) this.touch();
        else if (this.raises === "no") this.raises = "perhaps";
        this.omap = null;
        this.header = null;
        this.irregular = true;
        break;
      case "omap-set-header":
        this.touch().header = step.entries;
        break;
    }
  }

  /** Creates the object if it is missing, and raises its version. */
  private touch(): this {
    if (!this.exists) this.irregular = true;
    this.exists = true;
    this.raises = "yes";
    return this;
  }

  private replaceWith({ exists, data, xattrs, omap, header }: StoredObject): void {
    this.removed ||= this.exists;
    this.irregular = true;
    this.raises = "yes";
    this.exists = exists;
    this.data = data;
    this.xattrs = xattrs;
    this.omap = omap;
    this.header = header;
  }

  /** BlueStore removes a range by listing what is stored, so it can miss the keys that are only pending. */
  private missedKeys(from: Bytes, to: Bytes): Entries {
    const stored = this.removed ? null : this.before.omap;
    let missed: Entries = null;
    for (const step of this.op.steps) {
      if (step.name !== "omap-set") continue;
      everyFrom(step.entries, from, (key) => {
        const value = key < to && get(stored, key) === undefined ? get(this.omap, key) : undefined;
        if (value !== undefined) missed = merge(missed, entry(key, value));
        return key < to;
      });
    }
    this.metNewKey ||= missed !== null;
    return this.rangesMissNewKeys ? missed : null;
  }
}

/** The `ENDINGS` that a comparison can have with the stored value. */
export function comparisonEndings({ name, op, value }: Compare, stored: Bytes): number {
  if (name === "cmpxattr") return compared(op, compare(value, stored));
  if (op !== "eq" && op !== "gt" && op !== "lt") return EINVAL;
  // The OSD compares omap values as `char`, which is signed on some processors and unsigned on others.
  return compared(op, compare(stored, value)) | compared(op, compareSigned(stored, value));
}

function compare(a: Bytes, b: Bytes): number {
  return a === b ? 0 : a < b ? -1 : 1;
}

function compared(op: Comparison, order: number): number {
  const holds = { eq: order === 0, ne: order !== 0, gt: order > 0, gte: order >= 0, lt: order < 0, lte: order <= 0 };
  return holds[op] ? OK : ECANCELED;
}

/**
 * Reads an object out of what `ceph-objectstore-tool --op export` wrote. The tool could show each omap value itself,
 * but needs a run of its own for each. Ceph's src/tools/RadosDump.h defines the format.
 */

/** Each byte is one character, since a shard or a damaged copy need not be text. */
export interface Copy {
  /** The PG's log entry that made it, as EPOCH'NUMBER. */
  version: string;
  data: string;
  /** The client's, without Ceph's own. */
  xattrs: { [name: string]: string };
  omap: { [key: string]: string };
  header: string;
}

export interface StoredObject extends Copy {
  /** What it held at its snapshots, by the newest snapshot that each serves. */
  clones: { [snapshot: string]: Copy };
}

const MAGIC = 0xffceffce;
const SECTION = { objectBegin: 3, objectEnd: 4, data: 5, attrs: 6, omapHeader: 7, omap: 8 };
/** A structure opens with two version bytes and its length. */
const ENVELOPE_BYTES = 6;
const HEAD = -2n;

export function copyIn(exported: Buffer, object: string, namespace: string): StoredObject | undefined {
  if (exported.readUInt32LE(0) !== MAGIC) throw new Error("this is not a PG export");
  const [headerBytes, footerBytes] = [exported.readUInt32LE(8), exported.readUInt32LE(12)];
  const copies = new Map<bigint, Copy>();
  let copy: Copy | undefined;
  let at = 0;
  const take = (length: number): Buffer => {
    at += length;
    return exported.subarray(at - length, at);
  };
  const count = (): number => take(4).readUInt32LE();
  const text = (): string => take(count()).toString("latin1");
  const pairs = (): [string, string][] => Array.from({ length: count() }, () => [text(), text()]);

  for (let start = 16; start < exported.length; ) {
    const type = exported[start + ENVELOPE_BYTES + 3];
    const size = Number(exported.readBigInt64LE(start + ENVELOPE_BYTES + 4));
    at = start + headerBytes + ENVELOPE_BYTES;
    start += headerBytes + (size > 0 ? size + footerBytes : 0);
    if (type === SECTION.objectBegin) {
      const [, _key, name, snapshot, _hashAndMax, space, _pool, generation] = [
        take(ENVELOPE_BYTES),
        text(),
        take(count()),
        take(8),
        take(5),
        text(),
        take(8),
        take(8),
      ];
      // A shard keeps older generations of an object for as long as a write may be rolled back.
      if (name.toString() !== object || space !== namespace || generation.readBigInt64LE() !== -1n) continue;
      copy = { version: "", data: "", xattrs: {}, omap: {}, header: "" };
      copies.set(snapshot.readBigInt64LE(), copy);
    } else if (!copy) continue;
    else if (type === SECTION.objectEnd) copy = undefined;
    else if (type === SECTION.omapHeader) copy.header = text();
    else if (type === SECTION.omap) Object.assign(copy.omap, Object.fromEntries(pairs()));
    else if (type === SECTION.attrs) {
      for (const [name, value] of pairs()) {
        if (name === "_") copy.version = versionIn(Buffer.from(value, "latin1"));
        else if (name.startsWith("_")) copy.xattrs[name.slice(1)] = value;
      }
    } else if (type === SECTION.data) {
      const offset = Number(take(16).readBigUInt64LE());
      copy.data = copy.data.padEnd(offset, "\0") + text();
    }
  }
  const head = copies.get(HEAD);
  copies.delete(HEAD);
  return head && { ...head, clones: Object.fromEntries(copies) };
}

/** An `object_info_t` opens with the object's name, its locator and a string, and then has its version. */
function versionIn(info: Buffer): string {
  const pastStructure = (at: number): number => at + ENVELOPE_BYTES + info.readUInt32LE(at + 2);
  const stringAt = pastStructure(pastStructure(ENVELOPE_BYTES));
  const at = stringAt + 4 + info.readUInt32LE(stringAt);
  return `${info.readUInt32LE(at + 8)}'${info.readBigUInt64LE(at)}`;
}

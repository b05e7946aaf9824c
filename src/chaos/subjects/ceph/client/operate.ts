/**
 * Sends one operation through librados's asynchronous calls, which hold no thread while they wait.
 *
 * librados fills in results when the reply comes, and completes every operation, if only with its own timeout. Nothing
 * here gives up before that, so no buffer is freed while it may still be written.
 */

import type { ReadStep } from "../../../../../checkers/models/rados/simulation/workload.ts";
import type { Value } from "../../../../../histories/history.ts";
import type { CephCall, CephWriteStep } from "./calls.ts";
import { BufferList, cxx } from "./cxx.ts";
import { errorName, koffi, must, type Pointer, rados, reading, textAt, writing } from "./librados.ts";

export type RadosAnswer =
  { readonly error: string } | { readonly value: Value; readonly version?: number; readonly pipeline?: Value };

type Request = Pick<CephCall, "key" | "value" | "snap" | "snapc">;

/** A read of length 0 comes back empty, so a whole object is read with this one. */
const MAX_READ_BYTES = 65_536;
const ALL_KEYS = 2 ** 32;
const EQUAL = 1;
/** LIBRADOS_SNAP_HEAD */
export const HEAD = 2n ** 64n - 2n;

interface Ending {
  readonly status: number;
  readonly version: number;
}

interface PendingRead {
  /** Only after success: the iterators of a failed operation are not set up. */
  result(): Value;
  release?(): void;
}

const waiting = new Map<Pointer, () => void>();
const onComplete = koffi.register(
  (completion: Pointer) => waiting.get(completion)!(),
  koffi.pointer(koffi.proto("void", ["void *", "void *"])),
);
const size = (text: string): number => Buffer.byteLength(text);

/** It has sent the operation when it returns. `source` is the pool that a copy reads. */
export function operate(pool: Pointer, { key, value, snap, snapc = [] }: Request, source = pool): Promise<RadosAnswer> {
  const [first] = value;
  // A pool's handle holds these, and each operation takes them from it as it is sent. A copy reads its source's head.
  rados.setReadSnapshot(source, HEAD);
  rados.setReadSnapshot(pool, snap ?? HEAD);
  must(rados.setContext(pool, snapc[0] ?? 0, snapc, snapc.length), "set the snapshot context");
  if (first?.[0] === "getxattr" && value.length === 1) return getxattr(pool, key, first[1]);
  return first?.length === 3
    ? read(pool, key, value as ReadStep[])
    : write(pool, key, value as CephWriteStep[], source);
}

async function complete(send: (completion: Pointer) => number): Promise<Ending> {
  const made = [0n];
  must(rados.createCompletion(null, onComplete, made), "create a completion");
  const completion = made[0]!;
  try {
    await new Promise<void>((resolve) => {
      waiting.set(completion, resolve);
      must(send(completion), "send the operation");
    });
    return { status: rados.statusOf(completion), version: Number(rados.versionOf(completion)) };
  } finally {
    waiting.delete(completion);
    rados.releaseCompletion(completion);
  }
}

async function write(
  pool: Pointer,
  key: string,
  steps: readonly CephWriteStep[],
  source: Pointer,
): Promise<RadosAnswer> {
  const op: Pointer = rados.createWrite();
  try {
    for (const step of steps) addWrite(op, step, source);
    const { status, version } = await complete((completion) => rados.sendWrite(op, pool, completion, key, null, 0));
    // A write that changed nothing is logged with no version. If it is resent, the answer comes from that entry, with 0.
    return status < 0 ? { error: errorName(status) } : { value: steps, version: version || undefined };
  } finally {
    rados.releaseWrite(op);
  }
}

async function read(pool: Pointer, key: string, steps: readonly ReadStep[]): Promise<RadosAnswer> {
  const op: Pointer = rados.createRead();
  const statuses = new Int32Array(new ArrayBuffer(4 * steps.length));
  const reads: PendingRead[] = [];
  try {
    for (const [at, step] of steps.entries()) reads.push(addRead(op, step, statuses.subarray(at)));
    const { status, version } = await complete((completion) => rados.sendRead(op, pool, completion, key, 0));
    if (status < 0) return { error: errorName(status) };
    for (const each of statuses) must(each, "decode the reply");
    return { value: steps.map(([name, argument], at) => [name, argument, reads[at]!.result()]), version };
  } finally {
    rados.releaseRead(op);
    for (const each of reads) each.release?.();
  }
}

/** This call wraps the completion in one of its own, and does not pass the version on. */
async function getxattr(pool: Pointer, key: string, name: string): Promise<RadosAnswer> {
  const bytes = Buffer.allocUnsafeSlow(MAX_READ_BYTES);
  const { status } = await complete((done) => rados.sendGetxattr(pool, key, done, name, bytes, bytes.length));
  return status < 0 ? { error: errorName(status) } : { value: [["getxattr", name, bytes.toString("utf8", 0, status)]] };
}

function addWrite(op: Pointer, step: CephWriteStep, source: Pointer): unknown {
  switch (step[0]) {
    case "assert-exists":
      return writing.assertExists(op);
    case "cmpxattr":
      return writing.cmpxattr(op, step[1].name, EQUAL, step[1].value, size(step[1].value));
    case "omap-cmp":
      return writing.omapCmp(op, step[1].key, EQUAL, step[1].value, size(step[1].key), size(step[1].value), null);
    case "create":
      return writing.create(op, Number(step[1].exclusive), null);
    case "remove":
      return writing.remove(op);
    case "write-full":
      return writing.writeFull(op, step[1], size(step[1]));
    case "write":
      return writing.write(op, step[1].data, size(step[1].data), step[1].off);
    case "append":
      return writing.append(op, step[1], size(step[1]));
    case "truncate":
      return writing.truncate(op, step[1]);
    case "zero":
      return writing.zero(op, step[1].off, step[1].len);
    case "setxattr":
      return Object.entries(step[1]).map(([name, value]) => writing.setxattr(op, name, value, size(value)));
    case "rmxattr":
      return writing.rmxattr(op, step[1]);
    case "omap-set": {
      const [keys, values] = [Object.keys(step[1]), Object.values(step[1])];
      return writing.omapSet(op, keys, values, keys.map(size), values.map(size), keys.length);
    }
    case "omap-rm":
      return writing.omapRm(op, step[1], step[1].map(size), step[1].length);
    case "omap-rm-range":
      return writing.omapRmRange(op, step[1].from, size(step[1].from), step[1].to, size(step[1].to));
    case "omap-clear":
      return writing.omapClear(op);
    case "omap-set-header":
      return cxx().setHeader(op, step[1]);
    case "rollback":
      return cxx().rollback(op, step[1]);
    case "copy-from":
      return cxx().copyFrom(op, step[1].from, source, step[1].version);
  }
}

function addRead(op: Pointer, step: ReadStep, status: Int32Array): PendingRead {
  const number = Buffer.allocUnsafeSlow(8).fill(0);
  const counted = (): number => Number(new BigUint64Array(number.buffer)[0]);
  const iterator = [0n];
  const listing = (shape: (entries: [string, string][]) => Value): PendingRead => ({
    result: () => shape(entriesOf(iterator[0]!)),
    release: () => rados.endEntries(iterator[0]),
  });
  switch (step[0]) {
    case "stat":
      reading.stat(op, number, null, status);
      return { result: () => ({ size: counted() }) };
    case "read": {
      const { off = 0, len } = step[1];
      const bytes = Buffer.allocUnsafeSlow(len ?? MAX_READ_BYTES);
      reading.read(op, off, bytes.length, bytes, number, status);
      return {
        result() {
          if (len === undefined && counted() === bytes.length) throw new Error("the object is too large to read whole");
          return bytes.toString("utf8", 0, counted());
        },
      };
    }
    case "getxattrs":
      reading.getxattrs(op, iterator, status);
      return { result: () => xattrsOf(iterator[0]!), release: () => rados.endXattrs(iterator[0]) };
    case "omap-get":
      reading.omapGet(op, step[1].after ?? "", step[1].prefix ?? "", step[1].max ?? ALL_KEYS, iterator, number, status);
      return listing((entries) => ({ entries, more: counted() !== 0 }));
    case "omap-get-keys":
      reading.omapGetKeys(op, step[1].after ?? "", step[1].max ?? ALL_KEYS, iterator, number, status);
      return listing((entries) => ({ keys: entries.map(([key]) => key), more: counted() !== 0 }));
    case "omap-get-by-keys":
      reading.omapGetByKeys(op, step[1], step[1].length, step[1].map(size), iterator, status);
      return listing(Object.fromEntries);
    case "omap-get-header": {
      const header = new BufferList();
      cxx().getHeader(op, header, status);
      return { result: () => header.text(), release: () => header.clear() };
    }
    default:
      throw new Error(`librados's C API has no ${step[0]} in a compound read`);
  }
}

function entriesOf(iterator: Pointer): [string, string][] {
  const entries: [string, string][] = [];
  for (;;) {
    const [key, value, keyLength, valueLength] = [[0n], [0n], [0], [0]] as const;
    must(rados.nextEntry(iterator, key, value, keyLength, valueLength), "list the omap");
    if (!key[0]) return entries;
    entries.push([textAt(key[0], keyLength[0]), textAt(value[0], valueLength[0])]);
  }
}

function xattrsOf(iterator: Pointer): Value {
  const entries: [string, string][] = [];
  for (;;) {
    const [name, value, length] = [[null as string | null], [0n], [0]] as const;
    must(rados.nextXattr(iterator, name, value, length), "list the xattrs");
    if (name[0] === null) return Object.fromEntries(entries);
    entries.push([name[0], textAt(value[0], length[0])]);
  }
}

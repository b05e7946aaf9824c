/**
 * Runs kernels: loops over integers, which the build compiles from an assembly/ folder to WebAssembly. They suit work that
 * a check does only a few times, since V8 takes longer to warm such a loop up than a kernel takes to finish it.
 *
 * V8 optimizes a kernel while it runs, but only a later call gains by that. So long work is done in several calls.
 */

// biome-ignore lint/correctness/noNodejsModules: it reads only the kernels' code
import { readFileSync } from "node:fs";
import { AlibiError } from "../../histories/errors.ts";

/** The part of the standard that is used here. Node's types leave it out. */
declare const WebAssembly: {
  Module: new (code: Uint8Array) => object;
  Memory: new (pages: { initial: number }) => { readonly buffer: ArrayBuffer };
  Instance: new (module: object, imports: object) => { exports: Record<string, (...numbers: number[]) => number> };
};

/** WebAssembly's addresses have 32 bits. */
export const MAX_INTS = 2 ** 30;
const INTS_PER_PAGE = 2 ** 14;
const PAST_LIMIT =
  "the dependencies that must be held at once are past the limit of 4 GiB; record the history as several runs";

/** One compiled file. */
export class Kernels<Name extends string> {
  private readonly file: URL;
  private code: object | undefined;
  /** Mapping fresh memory costs as much as a kernel does, so one serves job after job, until it is collected. */
  private latest: WeakRef<Workspace<Name>> | undefined;

  constructor(file: URL) {
    this.file = file;
  }

  /** With room for this many integers. The arrays of any earlier workspace may be overwritten. */
  open(ints: number): Workspace<Name> {
    if (ints > MAX_INTS) throw new AlibiError("limit", PAST_LIMIT);
    let workspace = this.latest?.deref();
    if (!workspace || workspace.room < ints) {
      this.code ??= new WebAssembly.Module(readFileSync(this.file));
      workspace = new Workspace(this.code, Math.min(2 * ints, MAX_INTS));
      this.latest = new WeakRef(workspace);
    }
    workspace.used = 0;
    return workspace;
  }
}

export class Workspace<Name extends string> {
  /** In integers. */
  readonly room: number;
  used = 0;
  private readonly buffer: ArrayBuffer;
  private readonly kernels: Record<string, (...numbers: number[]) => number>;

  /** Its memory never grows. That would detach the buffer, and V8 would then test for that at every use of a typed array. */
  constructor(code: object, room: number) {
    const memory = new WebAssembly.Memory({ initial: Math.ceil(room / INTS_PER_PAGE) });
    this.room = room;
    this.buffer = memory.buffer;
    this.kernels = new WebAssembly.Instance(code, { env: { memory } }).exports;
  }

  /** It holds whatever was there before. */
  ints(length: number): Int32Array {
    const ints = new Int32Array(this.buffer, Int32Array.BYTES_PER_ELEMENT * this.used, length);
    this.used += length;
    return ints;
  }

  bytes(length: number): Uint8Array {
    return new Uint8Array(this.buffer, this.ints(Math.ceil(length / Int32Array.BYTES_PER_ELEMENT)).byteOffset, length);
  }

  copyOf<Column extends Int32Array | Uint8Array>(column: Column): Column {
    const copy = column instanceof Int32Array ? this.ints(column.length) : this.bytes(column.length);
    copy.set(column);
    return copy as Column;
  }

  /** The arrays must be of this workspace. A kernel gets their addresses, and checks no bounds. */
  run(kernel: Name, arrays: readonly (Int32Array | Uint8Array)[], ...numbers: number[]): number {
    return this.kernels[kernel]!(...arrays.map(({ byteOffset }) => byteOffset), ...numbers);
  }
}

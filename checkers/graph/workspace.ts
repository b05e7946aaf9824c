/**
 * The memory in which the kernels of assembly/ work on one graph. They are WebAssembly because a check runs each of their
 * loops only a few times, and V8 takes longer to warm such a loop up than they take to finish it.
 */

// biome-ignore lint/correctness/noNodejsModules: it reads only its own code
import { readFileSync } from "node:fs";

/** The part of the standard that is used here. Node's types leave it out. */
declare const WebAssembly: {
  Module: new (code: Uint8Array) => object;
  Memory: new (pages: { initial: number }) => { readonly buffer: ArrayBuffer };
  Instance: new (module: object, imports: object) => { exports: Record<Kernel, (...numbers: number[]) => number> };
};

type Kernel =
  | "countEdges"
  | "accumulate"
  | "placeTwins"
  | "placeEdges"
  | "beginComponents"
  | "assignComponents"
  | "renumberSccs"
  | "keepVertices"
  | "keepEdges";

/** V8 optimizes a kernel while it runs, but only a later call gains by that. So one call takes this many edges or roots. */
export const SLICE = 1 << 14;

const INTS_PER_PAGE = 1 << 14;
const MAX_PAGES = 1 << 16;
/** A target and a label. */
const INTS_PER_EDGE = 2;
/** A start, seven for the components, and two for the part on cycles. */
const INTS_PER_VERTEX = 10;
const SPARE_INTS = 8 * SLICE;

let code: object | undefined;
/** Mapping fresh memory costs as much as a kernel does, so one serves graph after graph, until it is collected. */
let latest: WeakRef<Workspace> | undefined;

/** With room for such a graph, its components and a part of it. It overwrites the arrays of any earlier workspace. */
export function openWorkspace(vertexCount: number, edgeCount: number): Workspace {
  const pages = Math.ceil((INTS_PER_VERTEX * vertexCount + INTS_PER_EDGE * edgeCount + SPARE_INTS) / INTS_PER_PAGE);
  if (pages > MAX_PAGES) throw new RangeError(`a graph of ${edgeCount} edges is past the limit of 4 GiB`);
  let workspace = latest?.deref();
  if (!workspace || workspace.pages < pages) {
    workspace = new Workspace(Math.min(2 * pages, MAX_PAGES));
    latest = new WeakRef(workspace);
  }
  workspace.used = 0;
  return workspace;
}

export class Workspace {
  readonly pages: number;
  /** In integers. */
  used = 0;
  private readonly buffer: ArrayBuffer;
  private readonly kernels;

  /** Its memory never grows. That would detach the buffer, and V8 would then test for that at every use of a typed array. */
  constructor(pages: number) {
    const memory = new WebAssembly.Memory({ initial: pages });
    code ??= new WebAssembly.Module(readFileSync(new URL("./kernels.wasm", import.meta.url)));
    this.pages = pages;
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

  /** The arrays must be of this workspace. */
  run(kernel: Kernel, arrays: readonly (Int32Array | Uint8Array)[], ...numbers: number[]): number {
    return this.kernels[kernel](...arrays.map(({ byteOffset }) => byteOffset), ...numbers);
  }
}

/** What a scanner has read so far, seen in its memory. That may grow and move whenever an atom is interned. */

import { type Atoms, Interner } from "../atoms.ts";
import type { History } from "../history.ts";

export interface Global {
  readonly value: number;
}

type Column = Exclude<keyof History, "length" | "atoms">;
type Variable =
  "top" | "eventCount" | "currentLine" | "done" | "doneLine" | "atomCount" | "kinds" | "starts" | "atomBytes";

/** As assembly/exports.ts has them. A column, like a position, is an address. */
export interface ScannerExports extends Readonly<Record<Column | Variable, Global>> {
  readonly memory: { readonly buffer: ArrayBuffer };
  open(length: number, firstLine: number, firstIsRecord: number): number;
  intern(kind: number, text: number, length: number): number;
  scratchFor(length: number): number;
  push(token: number): void;
  setIndex(index: number): void;
  setTime(seconds: number, nanos: number): void;
}

/** Gives a view from an address on. It is made again only once that has moved. */
function viewOf<View extends Uint8Array | Int32Array>(
  { memory }: ScannerExports,
  type: new (buffer: ArrayBuffer, offset: number) => View,
  address: Global,
): () => View {
  let view = new type(memory.buffer, 0);
  return () => {
    // When memory grows, its old views become empty.
    if (view.byteOffset !== address.value || view.length === 0) view = new type(memory.buffer, address.value);
    return view;
  };
}

export class Scanned {
  readonly atoms: ScannedAtoms;
  private readonly wasm: ScannerExports;
  private readonly tapeView: () => Int32Array;

  constructor(wasm: ScannerExports) {
    this.wasm = wasm;
    this.atoms = new ScannedAtoms(wasm);
    this.tapeView = viewOf(wasm, Int32Array, wasm.tape);
  }

  get tape(): Int32Array {
    return this.tapeView();
  }

  get tapeLength(): number {
    return (this.wasm.top.value - this.wasm.tape.value) / Int32Array.BYTES_PER_ELEMENT;
  }

  /** The whole events. It is good only until the scanner is called again. */
  snapshot(): History {
    const { wasm, tape } = this;
    const { buffer } = wasm.memory;
    const integers = (column: Column): Int32Array => new Int32Array(buffer, wasm[column].value);
    return {
      length: wasm.eventCount.value,
      type: new Uint8Array(buffer, wasm.type.value),
      process: integers("process"),
      f: integers("f"),
      index: integers("index"),
      seconds: new Float64Array(buffer, wasm.seconds.value),
      nanos: integers("nanos"),
      line: integers("line"),
      keyAt: integers("keyAt"),
      valueAt: integers("valueAt"),
      fieldsAt: integers("fieldsAt"),
      tape,
      atoms: this.atoms,
    };
  }

  /** A string of the scanner's source. AssemblyScript stores it as UTF-16, after its length in bytes. */
  literalAt(address: number): string {
    const bytes = Buffer.from(this.wasm.memory.buffer);
    return bytes.toString("utf16le", address, address + bytes.readUInt32LE(address - 4));
  }
}

class ScannedAtoms extends Interner implements Atoms {
  private readonly wasm: ScannerExports;
  private readonly views: { kinds(): Uint8Array; starts(): Int32Array; bytes(): Uint8Array };

  constructor(wasm: ScannerExports) {
    super();
    this.wasm = wasm;
    this.views = {
      kinds: viewOf(wasm, Uint8Array, wasm.kinds),
      starts: viewOf(wasm, Int32Array, wasm.starts),
      bytes: viewOf(wasm, Uint8Array, wasm.atomBytes),
    };
  }

  get count(): number {
    return this.wasm.atomCount.value;
  }

  get kinds(): Uint8Array {
    return this.views.kinds();
  }

  get starts(): Int32Array {
    return this.views.starts();
  }

  get bytes(): Uint8Array {
    return this.views.bytes();
  }

  intern(kind: number, source: Uint8Array, start: number, end: number): number {
    return this.wasm.intern(kind, this.copied(source.subarray(start, end)), end - start);
  }

  /** Before any other is interned, this gives the atoms the tokens that they have in their own table. */
  startWith({ count, kinds, starts, bytes }: Atoms): void {
    const { wasm } = this;
    const text = this.copied(bytes.subarray(0, starts[count]));
    for (let id = this.count; id < count; id++)
      wasm.intern(kinds[id]!, text + starts[id]!, starts[id + 1]! - starts[id]!);
  }

  private copied(bytes: Uint8Array): number {
    const text = this.wasm.scratchFor(bytes.length);
    new Uint8Array(this.wasm.memory.buffer).set(bytes, text);
    return text;
  }
}

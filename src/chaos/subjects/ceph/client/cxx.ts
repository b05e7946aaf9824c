/**
 * The steps that only librados's C++ API has, called by their linker names so that no compiler is needed.
 *
 * Ceph puts the version of each class's layout in its name, as in `v14_2_0`, and programs built against its headers
 * rely on those layouts as this does. A library with other layouts lacks these names. The sizes are for 64 bits.
 */

import { AlibiError, messageOf } from "../../../../../histories/errors.ts";
import { koffi, library, type Pointer, textAt } from "./librados.ts";

const LIST = "_ZN4ceph6buffer7v15_2_04list";
const WRITE = "_ZN8librados7v14_2_020ObjectWriteOperation";
const READ = "_ZN8librados7v14_2_019ObjectReadOperation";
const STRING = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
const LIST_BYTES = 32;
const LENGTH_OFFSET = 24;

let bound: ReturnType<typeof bind> | undefined;

export function cxx(): ReturnType<typeof bind> {
  try {
    bound ??= bind();
    return bound;
  } catch (error) {
    throw new AlibiError("not-installed", `this librados lacks the C++ calls of Ceph 16: ${messageOf(error)}`);
  }
}

function bind() {
  const method = (name: string, ...parameters: string[]) => library.func(name, "void", ["void *", ...parameters]);
  const setHeader = method(`${WRITE}15omap_set_headerERKN4ceph6buffer7v15_2_04listE`, "void *");
  const getHeader = method(`${READ}15omap_get_headerEPN4ceph6buffer7v15_2_04listEPi`, "void *", "void *");
  const rollback = method(`${WRITE}25selfmanaged_snap_rollbackEm`, "uint64_t");
  const copyFrom = method(`${WRITE}9copy_fromERK${STRING}RKNS0_5IoCtxEmj`, "void *", "void *", "uint64_t", "uint32_t");
  /** An ObjectOperation is a table of virtual calls, unused here, and a pointer to what the C API's handle is. */
  const operation = (op: Pointer): BigUint64Array => words(0n, op);
  return {
    emptyNode: addressOf(library.symbol(`${LIST}17always_empty_bptrE`, "void *")),
    append: method(`${LIST}6appendEPKcj`, "str", "uint32_t"),
    splice: method(`${LIST}6spliceEjjPS2_`, "uint32_t", "uint32_t", "void *"),
    flatten: library.func(`${LIST}5c_strEv`, "void *", ["void *"]),
    setHeader(op: Pointer, text: string): void {
      const header = new BufferList(text);
      setHeader(operation(op), header.memory);
      header.clear();
    },
    getHeader: (op: Pointer, header: BufferList, status: Int32Array): void =>
      getHeader(operation(op), header.memory, status),
    rollback: (op: Pointer, id: number): void => rollback(operation(op), id),
    copyFrom(op: Pointer, name: string, pool: Pointer, version: number): void {
      // A std::string is a pointer, a length and a capacity, here followed by its bytes. An IoCtx is the C API's handle.
      const length = BigInt(Buffer.byteLength(name));
      const string = Buffer.allocUnsafeSlow(32 + Number(length) + 1).fill(0);
      string.write(name, 32);
      new BigUint64Array(string.buffer, 0, 3).set([addressOf(string) + 32n, length, length]);
      copyFrom(operation(op), string, words(pool), version, 0);
    },
  };
}

/** A `ceph::buffer::list`: the head and tail of a ring of nodes, the node to append to, a length and a count. */
export class BufferList {
  readonly memory = Buffer.allocUnsafeSlow(LIST_BYTES).fill(0);

  constructor(text = "") {
    const self = addressOf(this.memory);
    new BigUint64Array(this.memory.buffer, 0, 3).set([self, self, cxx().emptyNode]);
    if (text) cxx().append(this.memory, text, Buffer.byteLength(text));
  }

  private get length(): number {
    return new Uint32Array(this.memory.buffer, LENGTH_OFFSET, 1)[0]!;
  }

  text(): string {
    return this.length > 0 ? textAt(cxx().flatten(this.memory), this.length) : "";
  }

  /** Frees its nodes. The destructor is inline, so the library has none to call. */
  clear(): void {
    if (this.length > 0) cxx().splice(this.memory, 0, this.length, null);
  }
}

function words(...values: bigint[]): BigUint64Array {
  const memory = new BigUint64Array(new ArrayBuffer(8 * values.length));
  memory.set(values);
  return memory;
}

function addressOf(memory: unknown): bigint {
  return BigInt(koffi.address(memory));
}

/** MessagePack: maps one after another, bare or in an array. */

import { Packr } from "msgpackr";
import { AlibiError } from "../errors.ts";
import type { History, Scalar } from "../history.ts";
import { brief } from "../json.ts";
import { isList, isScalar } from "../tokens.ts";
import { itemsAt, Values } from "../values.ts";
import { visitFields } from "./fields.ts";
import type { Codec, Writer } from "./format.ts";
import { MsgpackScanner } from "./msgpack-scanner.ts";

export const msgpack: Codec = {
  resumable: true,
  scanner: (out) => new MsgpackScanner(out),
  writer: () => new MsgpackWriter(),
};

class MsgpackWriter implements Writer {
  readonly head = "";
  readonly tail = "";
  private readonly packer = new Packr({ useRecords: false, useBigIntExtension: true });

  write(events: History): Uint8Array {
    const values = new Values(events);
    const packed: Buffer[] = [];
    for (let event = 0; event < events.length; event++) {
      const fields = new Map<string, unknown>();
      visitFields(values, event, {
        scalar: (name, value) => fields.set(name, this.packable(value)),
        taped: (name, at) => fields.set(name, this.packableAt(values, at)),
      });
      packed.push(this.packer.pack(fields));
    }
    return Buffer.concat(packed);
  }

  private packableAt(values: Values, at: number): unknown {
    const { tape } = values.history;
    if (isScalar(tape[at]!)) return this.packable(values.scalar(tape[at]!));
    const items = itemsAt(tape, at).map((item) => this.packableAt(values, item));
    if (isList(tape[at]!)) return items;
    const map = new Map<unknown, unknown>();
    for (let i = 0; i < items.length; i += 2) map.set(items[i], items[i + 1]);
    if (2 * map.size === items.length) return map;
    throw new AlibiError(
      "unwritable",
      `the map ${brief(values.decode(at))} has a key twice; write JSON or EDN instead`,
    );
  }

  private packable(value: Scalar): Scalar {
    if (typeof value === "string" && !value.isWellFormed()) {
      const message = `MessagePack cannot hold the lone surrogate in ${brief(value)}; write JSON or EDN instead`;
      throw new AlibiError("unwritable", message);
    }
    // msgpackr would write a `number` of more than 32 bits as a float.
    return typeof value === "number" && Number.isInteger(value) && (value | 0) !== value ? BigInt(value) : value;
  }
}

/** JSON Lines, and JSON arrays with an event a line. One scanner reads both. */

import type { History } from "../history.ts";
import { toJson } from "../json.ts";
import { NUMBER_TAG } from "../numbers.ts";
import { isList, isScalar } from "../tokens.ts";
import { itemsAt, Values } from "../values.ts";
import { visitFields } from "./fields.ts";
import type { Codec, Writer } from "./format.ts";
import { JsonScanner } from "./json-scanner.ts";
import { MAP_TAG, NAN_TEXT } from "./json-tags.ts";

export const jsonLines: Codec = {
  resumable: true,
  scanner: (out) => new JsonScanner(out),
  writer: () => new JsonWriter(false),
};
export const jsonArray: Codec = {
  resumable: true,
  scanner: (out) => new JsonScanner(out),
  writer: () => new JsonWriter(true),
};

class JsonWriter implements Writer {
  readonly head: string;
  readonly tail: string;
  private readonly inArray: boolean;
  private separator = "\n";

  constructor(inArray: boolean) {
    this.inArray = inArray;
    this.head = inArray ? "[" : "";
    this.tail = inArray ? "\n]\n" : "";
  }

  write(events: History): string {
    const values = new Values(events);
    let text = "";
    for (let event = 0; event < events.length; event++) {
      const fields: string[] = [];
      visitFields(values, event, {
        scalar: (name, value) => fields.push(`"${name}":${toJson(value)}`),
        taped: (name, at) => fields.push(`${JSON.stringify(name)}:${valueText(values, at)}`),
      });
      text += this.inArray ? `${this.separator}{${fields.join(",")}}` : `{${fields.join(",")}}\n`;
      this.separator = ",\n";
    }
    return text;
  }
}

function valueText(values: Values, at: number): string {
  const { tape } = values.history;
  const token = tape[at]!;
  if (isScalar(token)) {
    const scalar = values.scalar(token);
    return toJson(Number.isNaN(scalar) ? { [NUMBER_TAG]: NAN_TEXT } : scalar);
  }
  const items = itemsAt(tape, at).map((item) => valueText(values, item));
  if (isList(token)) return `[${items.join(",")}]`;
  const keys = items.filter((_, i) => i % 2 === 0);
  // A map that only looks like a tagged value must not be read back as one.
  const looksTagged =
    keys.length === 1 && (keys[0] === `"${MAP_TAG}"` || items.join() === `"${NUMBER_TAG}","${NAN_TEXT}"`);
  if (!looksTagged && keys.every((key) => key.startsWith('"'))) {
    return `{${keys.map((key, i) => `${key}:${items[2 * i + 1]}`).join(",")}}`;
  }
  return `{"${MAP_TAG}":[${keys.map((key, i) => `[${key},${items[2 * i + 1]}]`).join(",")}]}`;
}

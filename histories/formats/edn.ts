/** EDN, written as Jepsen and Elle expect it: a map a line, with keywords for names. */

import type { History, Scalar } from "../history.ts";
import { isList, isScalar } from "../tokens.ts";
import { itemsAt, Values } from "../values.ts";
import { EdnScanner } from "./edn-scanner.ts";
import { visitFields } from "./fields.ts";
import type { Codec } from "./format.ts";

export const edn: Codec = {
  resumable: true,
  scanner: (out) => new EdnScanner(out),
  writer: () => ({ head: "", write: ednLines, tail: "" }),
};

function ednLines(events: History): string {
  const values = new Values(events);
  let text = "";
  for (let event = 0; event < events.length; event++) {
    const fields: string[] = [];
    visitFields(values, event, {
      scalar: (name, value) => fields.push(`:${name} ${scalarText(value, true)}`),
      taped: (name, at) => fields.push(`${scalarText(name, true)} ${valueText(values, at, false)}`),
    });
    text += `{${fields.join(", ")}}\n`;
  }
  return text;
}

/** A keyword equals the string of its name. Map keys and the first items of lists, such as `:append`, get one. */
function valueText(values: Values, at: number, asKeyword: boolean): string {
  const { tape } = values.history;
  const token = tape[at]!;
  if (isScalar(token)) return scalarText(values.scalar(token), asKeyword);
  const items = itemsAt(tape, at);
  if (!isList(token)) return `{${items.map((item, i) => valueText(values, item, i % 2 === 0)).join(" ")}}`;
  // Clojure tells :a from "a", so only a name that is an operation may change its spelling with its place.
  const isMicroOperation = items.length <= 3 && ["r", "w", "append"].includes(values.name(tape[at + 1]!));
  return `[${items.map((item, i) => valueText(values, item, isMicroOperation && i === 0)).join(" ")}]`;
}

function scalarText(value: Scalar, asKeyword: boolean): string {
  if (value === null) return "nil";
  if (typeof value === "string") {
    return asKeyword && /^[a-zA-Z][\w?!*.-]*$/.test(value) ? `:${value}` : JSON.stringify(value);
  }
  if (typeof value !== "number" || Number.isFinite(value)) return String(value);
  return Number.isNaN(value) ? "##NaN" : value > 0 ? "##Inf" : "##-Inf";
}

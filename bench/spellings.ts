/** Other ways in which recorders write the same history. None changes its verdict. */

import { createHash } from "node:crypto";

type Fields = Record<string, unknown>;
type SpeltStep = [name: string, key: number, value: number | number[] | null];

export interface Spelling {
  /** The text of the event at this position in the file. */
  text(event: Fields, position: number): string;
  /** What stands before, between and after the events. By default, each has a line. */
  readonly frame?: readonly [head: string, separator: string, tail: string];
}

const START_MILLIS = Date.UTC(2025, 0, 1);

export const SPELLINGS: { readonly [name: string]: Spelling } = {
  /** For transactions. No two keys share a value. */
  strings: withSteps(
    (key) => `account:${key}`,
    (key, value) => `payment-${key}-${value}`,
  ),
  /** For transactions. Each value is past 2^32, as a timestamp or a random number would be. */
  "big-numbers": withSteps(
    (key) => key,
    (key, value) => START_MILLIS + 1000 * key + value,
  ),
  "extra-fields": {
    text(event, position) {
      const trace = createHash("md5").update(String(position)).digest("hex");
      const client = { region: "eu-west-1", retries: position % 3, latency: (position % 9973) / 100 };
      return JSON.stringify({ ...event, node: `db-${position % 5}.internal`, trace, client });
    },
  },
  /** Each event starts at another field. */
  reordered: {
    text(event, position) {
      const fields = Object.entries(event);
      const first = position % fields.length;
      return JSON.stringify(Object.fromEntries([...fields.slice(first), ...fields.slice(0, first)]));
    },
  },
  /** As Python writes it. No simulated string holds a colon or a comma. */
  spaced: { text: (event) => JSON.stringify(event).replace(/[:,]/g, "$& ") },
  "iso-times": {
    text(event) {
      const micros = Math.floor(Number(event.time) / 1000);
      const date = new Date(START_MILLIS + Math.floor(micros / 1000)).toISOString();
      return JSON.stringify({ ...event, time: date.replace("Z", `${String(micros % 1000).padStart(3, "0")}Z`) });
    },
  },
  "one-line": { text: (event) => JSON.stringify(event), frame: ["[", ",", "]"] },
  indented: { text: (event) => JSON.stringify([event], null, 2).slice(2, -2), frame: ["[\n", ",\n", "\n]\n"] },
};

function withSteps(spellKey: (key: number) => unknown, spellValue: (key: number, value: number) => unknown): Spelling {
  const respell = ([name, key, value]: SpeltStep): unknown[] => [
    name,
    spellKey(key),
    Array.isArray(value)
      ? value.map((element) => spellValue(key, element))
      : value === null
        ? null
        : spellValue(key, value),
  ];
  return { text: (event) => JSON.stringify({ ...event, value: (event.value as SpeltStep[]).map(respell) }) };
}

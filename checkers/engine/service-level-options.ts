/** The options that add service levels to any model. */

import type { OptionSpecs, OptionType } from "./option-types.ts";

export interface ServiceLevelOptions {
  /** The longest that an operation may take, such as "250ms". */
  readonly maxLatency?: string;
  /** The percentage of operations that must keep to `maxLatency`. The default is 100. */
  readonly percentile?: number;
  /** The least share of operations, from 0 to 1, that must end in `ok`. */
  readonly minAcknowledged?: number;
  /** How soon after the last fault is healed a new operation must be acknowledged, such as "2s". */
  readonly maxRecovery?: string;
}

const DECIMAL = String.raw`(\d+(?:\.\d+)?|\.\d+)`;
const UNITS: readonly [spellings: RegExp, nanos: number][] = [
  [/^(ns|nanos|nanoseconds?)$/, 1],
  // Spelt out, the two signs for micro would make V8 keep all of the bundle at two bytes a character.
  [/^([u\u00b5\u03bc]s|micros|microseconds?)$/, 1e3],
  [/^(ms|millis|milliseconds?)$/, 1e6],
  [/^(s|secs?|seconds?)$/, 1e9],
  [/^(m|mins?|minutes?)$/, 60e9],
  [/^(h|hrs?|hours?)$/, 3600e9],
  [/^(d|days?)$/, 86_400e9],
];

/** The nanoseconds in text such as "250ms", "1.5 s" or "1m30s". A number with no unit is ambiguous, and gives NaN. */
export function parseDuration(text: string): number {
  const spelt = text.trim().toLowerCase();
  let nanos = 0;
  let length = 0;
  for (const [term, amount, unit] of spelt.matchAll(new RegExp(String.raw`${DECIMAL} *(\p{L}+) *`, "guy"))) {
    nanos += Number(amount) * (UNITS.find(([spellings]) => spellings.test(unit!))?.[1] ?? Number.NaN);
    length += term.length;
  }
  return length > 0 && length === spelt.length ? Math.round(nanos) : Number.NaN;
}

/** Exact, so that a time just past a bound never prints as the bound. */
export function durationText(nanos: number): string {
  if (nanos >= 1e9) return `${nanos / 1e9} s`;
  return nanos >= 1e6 ? `${nanos / 1e6} ms` : `${nanos / 1e3} µs`;
}

const DURATION: OptionType = {
  description: "a time with its unit, such as 250ms or 2s",
  parse: (text) => text,
  accepts: (value) => typeof value === "string" && Number.isFinite(parseDuration(value)),
};

export const SHARE: OptionType = {
  description: "a share from 0 to 1, such as 0.95 or 95%",
  parse(text) {
    const [, amount, percent] = new RegExp(`^${DECIMAL} ?(%)?$`).exec(text.trim()) ?? [];
    // Dividing by 100 would round twice, and make 99.9% a little more than 0.999.
    return amount ? Number(percent ? `${amount}e-2` : amount) : text;
  },
  accepts: (value) => typeof value === "number" && value >= 0 && value <= 1,
};

const PERCENTILE: OptionType = {
  // Whoever writes 0.99 means 99, and would get a bound that almost any history meets.
  description: "a number from 1 to 100, such as 99.9",
  parse: (text) => Number(new RegExp(`^p?${DECIMAL} ?(?:%|th)?$`, "i").exec(text.trim())?.[1]) || text,
  accepts: (value) => typeof value === "number" && value >= 1 && value <= 100,
};

export const SERVICE_LEVEL_OPTIONS: OptionSpecs<ServiceLevelOptions> = {
  maxLatency: { flags: "--max-latency <time>", help: "the longest that an operation may take", type: DURATION },
  percentile: {
    flags: "--percentile <number>",
    help: "the percentage of operations that --max-latency binds (default: 100)",
    type: PERCENTILE,
  },
  minAcknowledged: {
    flags: "--min-acknowledged <share>",
    help: "the least share of operations that must end in ok",
    type: SHARE,
  },
  maxRecovery: {
    flags: "--max-recovery <time>",
    help: "how soon after the last fault is healed an operation must succeed",
    type: DURATION,
  },
};

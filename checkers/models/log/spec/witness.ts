/** The witnesses of the log model. docs/log.md describes them. An operation may be named by either of its events. */

import type { Value } from "../../../../histories/history.ts";
import type { Integer } from "../../../../histories/integers.ts";
import { toJson } from "../../../../histories/json.ts";

/** The operation `op` polled the value at the offset, or sent it there and took effect. */
export type Sighting = { readonly op: number; readonly offset: Integer; readonly value: Value };

/** `send` sent the value, and `seen` shows where it went. */
export type Sent = { readonly send: number; readonly seen: Sighting };

/** `to` polled the value, which `from` sent to the key. */
export type Delivery = { readonly from: number; readonly to: number; readonly key: Value; readonly value: Value };

export type LogWitness =
  /** The value's send had not begun, or is `send`, which failed or is the polling operation itself. */
  | { readonly kind: "unsent-message"; readonly polled: Sighting; readonly send?: number }
  /** They agree on the offset or on the value, and not on both. */
  | { readonly kind: "conflicting-offsets"; readonly first: Sighting; readonly second: Sighting }
  /** A consumer got `to` right after the offset `after`, which `from` left it at. Null is the start of the log. */
  | {
      readonly kind: "consumer-jump";
      readonly from: number;
      readonly after: Integer | null;
      readonly to: Sighting;
      readonly skipped?: Sighting;
    }
  /** One process sent `earlier` and then `later`, which has the lower offset. */
  | { readonly kind: "reversed-sends"; readonly earlier: Sent; readonly later: Sent }
  /** The consumer of the final `poll` never got the value, though `known` had shown that `send` took effect. */
  | {
      readonly kind: "missing-at-end";
      readonly poll: number;
      readonly send: number;
      readonly known: number;
      readonly value: Value;
    }
  | { readonly kind: "poll-cycle"; readonly cycle: readonly Delivery[] };

/** The consumer starts again from the first message of each of its keys. */
export const REWINDS = "seek-to-beginning?";
export const REBALANCES = "rebalance-log";

/** A key is known by its text, since JSON spells a poll's keys so. */
export function keyText(key: unknown): string {
  return typeof key === "object" ? toJson(key) : String(key);
}

/** The events that a witness names. */
export function namesIn(witness: LogWitness): number[] {
  switch (witness.kind) {
    case "unsent-message":
      return [witness.polled.op, ...(witness.send === undefined ? [] : [witness.send])];
    case "conflicting-offsets":
      return [witness.first.op, witness.second.op];
    case "consumer-jump":
      return [witness.to.op, witness.from, ...(witness.skipped ? [witness.skipped.op] : [])];
    case "reversed-sends":
      return [witness.later, witness.earlier].flatMap(({ send, seen }) => [send, seen.op]);
    case "missing-at-end":
      return [witness.poll, witness.send, witness.known];
    case "poll-cycle":
      return witness.cycle.map(({ to }) => to);
  }
}

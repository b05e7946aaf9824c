/** Puts each anomaly of a log into words. */

import type { Value } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import type { Evidence } from "../../../engine/report.ts";
import { type LogWitness, namesIn, type Sighting } from "../spec/witness.ts";

const at = ({ value, offset }: Sighting): string => `${brief(value)} at offset ${offset}`;

export function evidenceOf(type: string, witness: LogWitness): Evidence<LogWitness> {
  return { ops: [...new Set(namesIn(witness))].sort((a, b) => a - b), lines: linesOf(type, witness), witness };
}

function linesOf(type: string, witness: LogWitness): string[] {
  switch (witness.kind) {
    case "unsent-message": {
      const why =
        type === "garbage-read"
          ? "Nobody had sent it by then."
          : type === "G1a"
            ? `Its send failed (event ${witness.send}), so it did not happen. If the outcome was in doubt, record info.`
            : "That transaction had sent it itself, and had not committed yet.";
      return [`The poll at event ${witness.polled.op} returned ${at(witness.polled)}.`, why];
    }
    case "conflicting-offsets": {
      const { first, second } = witness;
      const rule = type === "duplicate" ? "It was sent once, so it has one offset." : "An offset holds one message.";
      return [`Event ${first.op} shows ${at(first)}, and event ${second.op} shows ${at(second)}.`, rule];
    }
    case "consumer-jump": {
      const { from, after, to, skipped } = witness;
      const was = after === null ? "was sent to the start" : `got offset ${after}`;
      return [
        `A consumer ${was} at event ${from}. The next message that it got was ${at(to)}, at event ${to.op}.`,
        skipped
          ? `It passed over ${at(skipped)}, which event ${skipped.op} shows.`
          : "It went back, though nothing had moved it.",
        ...(type === "lost-write" ? ["Nobody ever polled that message."] : []),
      ];
    }
    case "reversed-sends": {
      const { earlier, later } = witness;
      return [
        `One process sent ${brief(earlier.seen.value)} (event ${earlier.send}) and then ${brief(later.seen.value)} (event ${later.send}).`,
        `Yet event ${earlier.seen.op} shows ${at(earlier.seen)}, and event ${later.seen.op} shows ${at(later.seen)}.`,
      ];
    }
    case "missing-at-end": {
      const { poll, send, known, value } = witness;
      return [
        `The send of ${brief(value)} ${known === send ? `was acknowledged at event ${send}` : `(event ${send}) took effect, as the poll at event ${known} shows`}.`,
        `The poll at event ${poll} began after that, and is marked final. Its consumer read to the end without getting the message.`,
      ];
    }
    case "poll-cycle": {
      const line = ({ from, to, key, value }: { from: number; to: number; key: Value; value: Value }): string =>
        `The transaction of event ${to} polled ${brief(value)} from key ${brief(key)}, which that of event ${from} sent.`;
      return [...witness.cycle.map(line), "So each would have had to commit before the next, in a circle."];
    }
  }
}

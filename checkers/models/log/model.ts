/** A partitioned log, such as Kafka's. */

import { plainName, type Value } from "../../../histories/history.ts";
import { brief } from "../../../histories/json.ts";
import type { WitnessKind } from "../../engine/model.ts";
import { type Model, ONE_LEVEL } from "../model.ts";
import { LOG } from "./simulation/store.ts";
import { LOG_OPTIONS, type LogOptions } from "./spec/options.ts";
import type { LogWitness, Sighting } from "./spec/witness.ts";

type Kinds = { readonly [Kind in LogWitness["kind"]]: WitnessKind<Extract<LogWitness, { kind: Kind }>> };

const shows = ({ op, value, offset }: Sighting) => [op, `${brief(value)} at offset ${offset}`] as const;

const WITNESSES: Kinds = {
  "unsent-message": {
    suspects: ({ ops }, scene) => scene.failures(ops),
    draw: ({ witness: { polled, send } }) => ({ captions: [shows(polled), [send, "sent it"]] }),
  },
  "conflicting-offsets": {
    retry: ({ type }) => (type === "duplicate" ? { ops: [], sign: "a message was stored twice" } : undefined),
    draw: ({ witness: { first, second } }) => ({ captions: [shows(second), shows(first)] }),
  },
  "consumer-jump": {
    draw: ({ witness: { from, after, to, skipped } }) => ({
      captions: [
        shows(to),
        [from, after === null ? "rewound" : `got offset ${after}`],
        ...(skipped ? [shows(skipped)] : []),
      ],
    }),
  },
  "reversed-sends": {
    draw: ({ witness: { earlier, later } }) => ({
      captions: [
        [later.send, `landed at offset ${later.seen.offset}`],
        [earlier.send, `landed at offset ${earlier.seen.offset}`],
      ],
    }),
  },
  "missing-at-end": {
    draw: ({ witness: { poll, send, value } }) => ({
      captions: [
        [poll, `ends without ${brief(value)}`],
        [send, "sent it"],
      ],
    }),
  },
  "poll-cycle": {
    keys: ({ cycle }) => cycle.map(({ key }) => key),
    draw: ({ witness: { cycle } }) => ({
      title: "transactions that polled each other's messages",
      figure: {
        arrows: cycle.map(({ from, to, key, value }) => ({
          from,
          to,
          name: "a poll saw a send",
          reason: `It polled ${brief(value)} from key ${brief(key)}.`,
        })),
      },
    }),
  },
};

export const log: Model<"log", LogOptions> = {
  name: "log",
  aliases: ["kafka"],
  summary: "a partitioned log: sends, polls, assigns, subscriptions and transactions",
  options: LOG_OPTIONS,
  levels: ONE_LEVEL,
  recognises: ({ f, value }) =>
    ["assign", "subscribe", "crash", "debug-topic-partitions"].includes(f) ||
    (["send", "poll", "txn"].includes(f) && Array.isArray(value) && value.length > 0 && value.every(isStep)),
  anomalyTypes: [
    ...["garbage-read", "G1a", "precommitted-read", "G1c", "inconsistent-offsets", "duplicate", "lost-write"],
    ...["poll-skip", "nonmonotonic-poll", "nonmonotonic-send"].flatMap((type) => [type, `int-${type}`]),
  ],
  witnesses: WITNESSES,
  mayExplain: (cause, symptom) => cause === "lost-write" && symptom.endsWith("poll-skip"),
  checker: async () => (await import("./check/checker.ts")).logChecker,
  watcher: async () => (await import("./check/checker.ts")).watchLog,
  verifier: async (source) => (await import("./verify/verifier.ts")).logVerifier(source),
  shrinker: async (input) => (await import("./shrink/shrinker.ts")).logShrinker(input),
  simulation: LOG,
};

function isStep(step: Value): boolean {
  return Array.isArray(step) && typeof step[0] === "string" && ["send", "poll"].includes(plainName(step[0]));
}

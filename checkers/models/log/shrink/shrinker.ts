/** Shrinks the history of a log. Offsets may have gaps, so a message can go with all its sightings. */

import type { Value } from "../../../../histories/history.ts";
import { isRecord } from "../../../../histories/json.ts";
import type { CheckInput } from "../../../engine/input.ts";
import { FINAL } from "../../../engine/marks.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { gapOf, idOf, listOf, type Op, opAt, type Placed } from "../../../shrink/op.ts";
import type { Shrinker } from "../../../shrink/shrinker.ts";
import { dropping, type ShrinkStep } from "../../../shrink/step.ts";
import { type LogWitness, REBALANCES, REWINDS } from "../spec/witness.ts";

const messageId = (key: Value | undefined, value: Value | undefined): string => idOf([String(key), value ?? null]);
const isSend = (step: readonly Value[]): boolean => step.length === 3;
const stepsIn = (value: Value | undefined): (readonly Value[])[] => listOf(value ?? null).filter(Array.isArray);
const hasSteps = ({ f }: Op): boolean => ["send", "poll", "txn"].includes(f);
const has = ({ invocation, completion }: Op, field: string): boolean =>
  Boolean(invocation?.event[field] ?? completion?.event[field]);
const polls = (op: Op): boolean => hasSteps(op) && stepsIn(op.argument).some((step) => !isSend(step));

function messagesOf(op: Op): string[] {
  if (!hasSteps(op)) return [];
  const polled = stepsIn(op.result).flatMap((step) =>
    !isSend(step) && isRecord(step[1]) ? Object.entries(step[1]) : [],
  );
  return [
    ...stepsIn(op.argument)
      .filter(isSend)
      .map(([, key, value]) => messageId(key, value)),
    ...polled.flatMap(([key, records]) => stepsIn(records as Value).map(([, value]) => messageId(key, value))),
  ];
}

const withoutMessages: ShrinkStep = (ops) => ({
  parts: [...new Set(ops.flatMap(messagesOf))],
  without: (parts) =>
    ops.flatMap((op) => {
      if (!messagesOf(op).some((message) => parts.has(message))) return [op];
      const goes = stepsIn(op.argument).map((step) => isSend(step) && parts.has(messageId(step[1], step[2])));
      const thinned = (step: readonly Value[]): Value => {
        if (isSend(step) || !isRecord(step[1])) return step;
        const left = Object.entries(step[1]).map(
          ([key, records]) =>
            [key, stepsIn(records as Value).filter(([, value]) => !parts.has(messageId(key, value)))] as const,
        );
        return [step[0]!, Object.fromEntries(left.filter(([, records]) => records.length > 0))];
      };
      const cut = (value: Value | undefined): Value =>
        stepsIn(value)
          .filter((_, i) => !goes[i])
          .map(thinned);
      const saying = (placed: Placed | undefined): Placed | undefined =>
        placed && { ...placed, event: { ...placed.event, value: cut(placed.event.value) } };
      if (goes.every(Boolean)) return [];
      const result = op.outcome === "ok" ? cut(op.result) : null;
      return [
        {
          ...op,
          argument: cut(op.argument),
          result,
          invocation: saying(op.invocation),
          completion: saying(op.completion),
        },
      ];
    }),
});

/** An empty poll that moves nothing, and whatever a process does after the last thing that it sent, got or claimed. */
const withoutIdleOperations: ShrinkStep = (ops) => {
  const processOf = ({ invocation, completion }: Op): unknown => (invocation ?? completion)!.event.process;
  const matters = (op: Op): boolean => messagesOf(op).length > 0 || has(op, FINAL);
  const lastToPoll = new Map(ops.filter((op) => polls(op) && matters(op)).map((op) => [processOf(op), op.id]));
  const movesNothing = (op: Op): boolean =>
    polls(op) && op.outcome === "ok" && !has(op, REWINDS) && !has(op, REBALANCES);
  return dropping(ops, (op) => !matters(op) && (movesNothing(op) || op.id > (lastToPoll.get(processOf(op)) ?? -1)));
};

/** A consumer that only polls affects nobody else, but by having polled what another passed over. */
const withoutConsumers: ShrinkStep = (ops) => {
  const nameOf = ({ invocation, completion }: Op): string =>
    `consumer ${idOf((invocation ?? completion)!.event.process ?? null)}`;
  const sends = (op: Op): boolean => hasSteps(op) && stepsIn(op.argument).some(isSend);
  const mixed = new Set(ops.filter((op) => sends(op) && polls(op)).map(nameOf));
  return {
    parts: [...new Set(ops.filter((op) => !sends(op)).map(nameOf))].filter((name) => !mixed.has(name)),
    without: (parts) => ops.filter((op) => sends(op) || !parts.has(nameOf(op))),
  };
};

function messagesIn({ key, witness: given }: Anomaly): string[] {
  const witness = given as LogWitness;
  if (witness.kind === "poll-cycle") return witness.cycle.map((link) => messageId(link.key, link.value));
  if (witness.kind === "missing-at-end") return [messageId(key, witness.value)];
  const sightings =
    witness.kind === "unsent-message"
      ? [witness.polled]
      : witness.kind === "conflicting-offsets"
        ? [witness.first, witness.second]
        : witness.kind === "reversed-sends"
          ? [witness.earlier.seen, witness.later.seen]
          : [witness.skipped ?? witness.to];
  return sightings.map(({ value }) => messageId(key, value));
}

export function logShrinker(input: CheckInput): Shrinker {
  const reasonOf = (anomaly: Anomaly): string => messagesIn(anomaly).sort().join();
  return {
    steps: [withoutMessages, withoutConsumers, withoutIdleOperations],
    *seeds() {
      yield { ops: Array.from({ length: input.operations.count }, (_, id) => opAt(input, id)), gap: gapOf(input) };
    },
    sameReason: (original, found) => reasonOf(original) === reasonOf(found),
    suspects: messagesIn,
  };
}

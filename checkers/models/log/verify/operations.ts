/** A log's operations as plain values, and what each shows of one key. */

import { FAIL, OK, plainName, type Value } from "../../../../histories/history.ts";
import { isRecord, spell } from "../../../../histories/json.ts";
import { lastEventOf } from "../../../../histories/operations.ts";
import { operationName } from "../../../engine/input.ts";
import { FINAL, isMarked } from "../../../engine/marks.ts";
import type { Source } from "../../../verify/claims.ts";
import type { LogOptions } from "../spec/options.ts";
import { keyText, REBALANCES, REWINDS } from "../spec/witness.ts";

/** Values are spelt, and keys are text. */
export interface Message {
  readonly key: string;
  readonly value: string;
  readonly offset: bigint | undefined;
}

export interface Op {
  readonly f: string;
  readonly session: number;
  readonly outcome: number;
  readonly start: number;
  readonly end: number;
  readonly sends: readonly Message[];
  /** For each poll step, what it returned. Only an `ok` returned anything. */
  readonly polls: readonly (readonly Message[])[];
  /** Those that it assigns or subscribes to; or the one that it polls, if it names one. */
  readonly keys: readonly string[] | undefined;
  readonly rebalanced: readonly string[];
  readonly rewinds: boolean;
  readonly isFinal: boolean;
}

/** Where a consumer was, which operation left it there, and whether it had come there from the start. */
export interface Place {
  readonly offset: bigint | null;
  readonly by: Op;
  readonly got: Set<string> | undefined;
}

const itemsOf = (value: unknown): readonly Value[] => (Array.isArray(value) ? value : []);
const stepsNamed = (name: string, steps: unknown): (readonly Value[])[] =>
  itemsOf(steps)
    .map(itemsOf)
    .filter(([f]) => plainName(String(f)) === name);

/** Those that began before any gap. One that ended after it has no known outcome. */
export function operationsOf({ input }: Source): Op[] {
  const { history, values, operations } = input;
  const ops: Op[] = [];
  for (let operation = 0; operation < operations.count; operation++) {
    const start = operations.call[operation]!;
    if (operations.gap >= 0 && start > operations.gap) break;
    const last = lastEventOf(operations, operation);
    const end = operations.gap >= 0 && last > operations.gap ? start : last;
    const outcome = end === start ? 0 : operations.outcome[operation]!;
    const [asked, answered, key] = [history.valueAt[start]!, history.valueAt[end]!, history.keyAt[start]!].map((at) =>
      values.decode(at),
    );
    const answers = stepsNamed("send", answered);
    const sends = stepsNamed("send", asked).map(([, key, value], i) => {
      const [offset, echo] = itemsOf(answers[i]?.[2]);
      const isTold = (offset ?? null) !== null && spell(echo) === spell(value);
      return { key: keyText(key), value: spell(value), offset: isTold ? BigInt(offset as number) : undefined };
    });
    const polls = stepsNamed("poll", outcome === OK ? answered : asked).map(([, result]) =>
      Object.entries(outcome === OK && isRecord(result) ? result : {}).flatMap(([key, records]) =>
        itemsOf(records)
          .map(itemsOf)
          .map(([offset, value]) => ({ key, value: spell(value), offset: BigInt(offset as number) })),
      ),
    );
    const f = operationName(input, operation);
    const log = itemsOf(values.decode(values.fieldAt(end, REBALANCES)));
    ops.push({
      f,
      session: operations.session[operation]!,
      outcome,
      start,
      end,
      sends,
      polls,
      keys:
        f === "assign" || f === "subscribe" ? itemsOf(asked).map(keyText) : key === null ? undefined : [keyText(key)],
      rebalanced: log.flatMap((entry) => itemsOf(isRecord(entry) && entry.keys).map(keyText)),
      rewinds: isMarked(input, operation, REWINDS),
      isFinal: isMarked(input, operation, FINAL),
    });
  }
  return ops;
}

/** Follows one consumer on one key. It gives each message with the place before it, and after a final poll no message. */
export function* movesOf(
  ops: readonly Op[],
  session: number,
  key: string,
  { allowRebalances }: LogOptions,
): Generator<{ from: Place; op: Op; message?: Message }> {
  let place: Place | undefined;
  let [isAssigned, isSubscribed] = [false, false];
  for (const op of ops) {
    if (op.session !== session || op.end === op.start) continue;
    const isOk = op.outcome === OK;
    const start = (): Place => ({ offset: null, by: op, got: new Set() });
    if (op.f === "assign" || op.f === "subscribe") {
      isAssigned = isOk && op.keys!.includes(key);
      place = isAssigned && op.rewinds ? start() : isAssigned && !isSubscribed ? place : undefined;
      isSubscribed = op.f === "subscribe" || (isSubscribed && !isOk);
    } else if (op.f === "crash" && op.outcome !== FAIL) [place, isAssigned, isSubscribed] = [undefined, false, false];
    if (op.polls.length === 0) continue;
    const wasMoved = op.rebalanced.includes(key);
    if (!isOk || isSubscribed || allowRebalances || wasMoved) place = undefined;
    if (!isOk) continue;
    if (op.rewinds && (op.keys?.includes(key) ?? isAssigned)) [place, isAssigned] = [start(), true];
    for (const messages of op.polls) {
      for (const message of messages.filter((each) => each.key === key)) {
        if (place) yield { from: place, op, message };
        [place, isAssigned] = [{ offset: message.offset!, by: op, got: place?.got?.add(message.value) }, true];
      }
      if (wasMoved) place = undefined;
    }
    if (place && op.isFinal && (op.keys?.includes(key) ?? true)) yield { from: place, op };
  }
}

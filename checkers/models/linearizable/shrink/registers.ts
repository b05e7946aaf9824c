/** Steps for the linearizable registers and `kv`. Each keeps a legal order legal, with some operations left out. */

import type { Value } from "../../../../histories/history.ts";
import { Cell, Cells } from "../../../shrink/cell.ts";
import { idOf, listOf, nameOf, type Op, rewritten, stepsOf, withCompletion, withSteps } from "../../../shrink/op.ts";
import { droppingUnneeded, type ShrinkStep } from "../../../shrink/step.ts";
import { splitter } from "../spec/kv.ts";
import { MISMATCH } from "../spec/witness.ts";

/** By register, the value that an operation must find there, and the one that it leaves. */
interface Accesses {
  readonly needs: readonly (readonly [register: string, value: string])[];
  readonly leaves: ReadonlyMap<string, string>;
  /** A register, and a value that the operation must not find there. */
  readonly avoids?: readonly [register: string, value: string];
}

/**
 * Drops operations. One that a remaining operation may have got its value from stays, but blind: it no longer needs
 * anything itself. In a legal order each remaining need is then met by the same write as before.
 */
function keepingSources(accessesOf: (op: Op) => Accesses, blind: (op: Op) => Op): ShrinkStep {
  return (ops) => {
    const accesses = new Map(ops.map((op) => [op, accessesOf(op)]));
    const cells = new Cells();
    for (const [op, { leaves }] of accesses) for (const register of leaves.keys()) cells.at(register).add(op, true);
    const replacersOf = (op: Op): Op[] => {
      const [register, value] = accesses.get(op)!.avoids ?? [];
      if (register === undefined) return [];
      const visible = cells.at(register).visibleTo({ ...op, until: op.invocation ? op.completion!.at : op.until });
      return visible.filter((writer) => accesses.get(writer)!.leaves.get(register) !== value);
    };
    const sourcesOf = (op: Op): Op[] =>
      accesses.get(op)!.needs.flatMap(([register, value]) => {
        const explains = (writer: Op): boolean => writer !== op && accesses.get(writer)!.leaves.get(register) === value;
        const sources = cells.at(register).visibleTo(op).filter(explains);
        return sources.length > 0 ? sources : cells.at(register).nearestTo(op, explains);
      });
    return {
      parts: ops.map(({ id }) => id),
      without(parts) {
        const sources = new Set(ops.flatMap((op) => (parts.has(op.id) ? [] : [...sourcesOf(op), ...replacersOf(op)])));
        return ops.flatMap((op) => (!parts.has(op.id) ? [op] : sources.has(op) ? [blind(op)] : []));
      },
    };
  };
}

function isMismatch({ f, outcome, completion }: Op): boolean {
  return f === "cas" && outcome === "fail" && nameOf([completion!.event.error ?? null]) === MISMATCH;
}

export const REGISTER_STEPS: readonly ShrinkStep[] = [
  keepingSources(
    (op) => {
      const { f, outcome, argument, result } = op;
      if (f === "read") return { needs: outcome === "ok" ? [["", idOf(result)]] : [], leaves: new Map() };
      const [expected, written] = f === "cas" ? listOf(argument) : [undefined, argument];
      const needs = f === "cas" && outcome !== "fail" ? [["", idOf(expected)] as const] : [];
      return { needs, leaves: new Map([["", idOf(written)]]), ...(isMismatch(op) && { avoids: ["", idOf(expected)] }) };
    },
    (op) => {
      if (isMismatch(op)) return withCompletion(op, { error: undefined });
      const written = listOf(op.argument)[1]!;
      return op.f === "cas" && op.outcome !== "fail" ? rewritten(op, written, written, "write") : op;
    },
  ),
];

const isWrite = (step: readonly Value[]): boolean => nameOf(step).startsWith("w");

export const MULTI_REGISTER_STEPS: readonly ShrinkStep[] = [
  keepingSources(
    (op) => {
      const needs: [string, string][] = [];
      const leaves = new Map<string, string>();
      for (const step of stepsOf(op)) {
        if (isWrite(step)) leaves.set(idOf(step[1]), idOf(step[2]));
        else if (op.outcome === "ok" && !leaves.has(idOf(step[1]))) needs.push([idOf(step[1]), idOf(step[2])]);
      }
      return { needs, leaves };
    },
    (op) => withSteps(op, (step) => (isWrite(step) ? step : undefined))[0]!,
  ),
  // Registers do not affect each other, so the same order is legal without every access to some of them.
  (ops) => ({
    parts: [...new Set(ops.flatMap((op) => stepsOf(op).map((step) => idOf(step[1]))))],
    without: (parts) => ops.flatMap((op) => withSteps(op, (step) => (parts.has(idOf(step[1])) ? undefined : step))),
  }),
];

export function kvSteps(initial: string): ShrinkStep[] {
  return [keepingPieces, (ops) => withoutAppends(ops, initial)];
}

const isAnswered = ({ f, outcome }: Op): boolean => f === "get" && outcome === "ok";
const textOf = (op: Op): string => ((op.f === "get" ? op.result : op.argument) ?? "") as string;

/** A get returns the last put and the appends since. Each of those is visible to it, and is a piece of its answer. */
const keepingPieces: ShrinkStep = (ops) => {
  const cell = new Cell();
  for (const op of ops) if (op.f !== "get") cell.add(op, op.f === "put");
  return droppingUnneeded(ops, (op) => {
    if (!isAnswered(op)) return [];
    const isPiece = (writer: Op): boolean =>
      writer.f === "put" ? textOf(op).startsWith(textOf(writer)) : textOf(op).includes(textOf(writer));
    const pieces = cell.visibleTo(op).filter(isPiece);
    // As with `nearestTo`, a stale piece keeps its latest writer.
    const explained = new Set(pieces.map(textOf));
    for (const writer of cell.writers.toReversed()) {
      if (explained.has(textOf(writer)) || !isPiece(writer)) continue;
      explained.add(textOf(writer));
      pieces.push(writer);
    }
    return pieces;
  });
};

/**
 * Takes out every append of some string, and that piece of every answer. Where an answer splits into written strings
 * in one way only, those are the pieces in any legal order. A string is left alone if any other answer holds it.
 */
function withoutAppends(ops: readonly Op[], initial: string): ReturnType<ShrinkStep> {
  const written = (f: string): Set<string> => new Set(ops.filter((op) => op.f === f).map(textOf));
  const [heads, tails] = [written("put").add(initial), written("append")];
  tails.delete("");
  const split = splitter(heads, tails);
  const splits = new Map(ops.filter(isAnswered).map((op) => [op, split(textOf(op)).sole]));
  const unsplit = [...splits].flatMap(([op, pieces]) => (pieces ? [] : [textOf(op)]));
  return {
    parts: [...tails].filter((tail) => !unsplit.some((text) => text.includes(tail))),
    without: (parts) =>
      ops.flatMap((op) => {
        if (op.f === "append") return parts.has(textOf(op)) ? [] : [op];
        const left = splits.get(op)?.filter((piece, place) => place === 0 || !parts.has(piece));
        return [left && left.length < splits.get(op)!.length ? rewritten(op, op.argument, left.join("")) : op];
      }),
  };
}

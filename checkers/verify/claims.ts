/** What every part of the verifier shares. A report is untrusted data, so nothing in it is used before it is tested. */

import { eventName, type Value } from "../../histories/history.ts";
import { brief, isRecord, spell } from "../../histories/json.ts";
import { lastEventOf } from "../../histories/operations.ts";
import type { Activity } from "../engine/activity.ts";
import type { CheckInput } from "../engine/input.ts";
import { eachKey, type KeyRule, splitByKey } from "../engine/keys.ts";
import { Readings } from "./readings.ts";

/** The history does not bear out a claim. */
export class Refusal extends Error {}

/** A claim could be neither confirmed nor refused. */
export class Doubt extends Error {}

/** A map from a report. */
export type Fields = { readonly [name: string]: unknown };

export interface Claim extends Fields {
  readonly type: string;
  readonly ops: readonly unknown[];
  readonly witness: Fields;
}

export function demand(holds: unknown, otherwise: string | (() => string)): asserts holds {
  if (!holds) throw new Refusal(typeof otherwise === "string" ? otherwise : otherwise());
}

export function fieldsOf(value: unknown, what: string): Fields {
  demand(isRecord(value), () => `${what} must be a map, not ${brief(value)}`);
  return value;
}

export function listOf(value: unknown, what: string): readonly unknown[] {
  demand(Array.isArray(value), () => `${what} must be a list, not ${brief(value)}`);
  return value;
}

/** Each of these fields of the witness must be what the history gives. */
export function demandFacts(witness: Fields, facts: { readonly [name: string]: Value | undefined }): void {
  for (const [name, fact] of Object.entries(facts)) {
    const stated = witness[name];
    demand(spell(stated) === spell(fact), () => `its ${name} is ${brief(stated)}, but must be ${brief(fact)}`);
  }
}

export function demandKind({ type, witness }: Claim, kind: string): void {
  demand(witness.kind === kind, `a witness of the kind ${brief(witness.kind)} does not show ${brief(type)}`);
}

export function demandOps({ ops }: Claim, about: Iterable<number | { readonly name: number }>): void {
  const named = new Set<unknown>(Array.from(about, (each) => (typeof each === "number" ? each : each.name)));
  const same = new Set(ops).size === named.size && ops.every((name) => named.has(name));
  demand(same, () => `its ops are ${brief(ops)}, but its witness is about ${brief([...named])}`);
}

const AMBIGUOUS = -1;
const DEFAULT_STEPS = 100_000_000;
const MAX_READINGS = 256;

/** A history, with the way from the names that a report gives its events back to the operations. */
export class Source {
  readonly input: CheckInput;
  /** The budget for each witness that takes a search. */
  readonly maxSteps: number;
  /** The report was made while the run went on, so its levels forbid whatever its anomalies can turn into. */
  readonly isLive: boolean;
  readonly readings = new Readings();
  private readonly operations = new Map<unknown, number>();

  constructor(input: CheckInput, isLive: boolean, maxSteps = DEFAULT_STEPS) {
    this.isLive = isLive;
    this.input = input;
    this.maxSteps = maxSteps;
  }

  nameOf(operation: number): number {
    return eventName(this.input.history, lastEventOf(this.input.operations, operation));
  }

  invocationOf(operation: number): number {
    return eventName(this.input.history, this.input.operations.call[operation]!);
  }

  /** The operation that the event begins or ends. */
  operationWith(name: unknown): number {
    const { operations } = this;
    if (operations.size === 0) this.listNames();
    const operation = operations.get(name);
    demand(operation !== undefined, () => `no operation of the history has an event ${brief(name)}`);
    if (operation === AMBIGUOUS) throw new Doubt(`several operations have an event with the index ${name}`);
    return operation;
  }

  /** The operation whose last event this is. */
  operationNamed(name: unknown): number {
    const operation = this.operationWith(name);
    demand(this.nameOf(operation) === name, () => `event ${name} is not the last event of its operation`);
    return operation;
  }

  operationInvokedAt(name: unknown): number {
    const operation = this.operationWith(name);
    demand(this.invocationOf(operation) === name, () => `event ${name} is not an invocation`);
    return operation;
  }

  /** The operations of the key that a report means. */
  membersOfKey(claimed: unknown, appliesToEveryKey?: KeyRule["appliesToEveryKey"]): Int32Array {
    const name = spell(claimed);
    const keys = [...eachKey(this.input.values, splitByKey(this.input, appliesToEveryKey))];
    const found = this.readings.oneOf(keys.filter(({ key }) => spell(key) === name));
    demand(found, claimed === undefined ? "it names no key" : `the history has no key ${brief(claimed)}`);
    return found.members;
  }

  spells(at: number, claimed: unknown): boolean {
    return spell(this.input.values.decode(at)) === spell(claimed);
  }

  /** The identity of the value that a report means, which must be at one of these places on the tape. */
  meant(claimed: unknown, places: readonly number[]): number | undefined {
    const { values } = this.input;
    const spelling = spell(claimed);
    const alike = places.filter((at) => spell(values.decode(at)) === spelling);
    return this.readings.oneOf([...new Set(alike.map((at) => values.identity(at)))]);
  }

  /** Passes if one reading does. Otherwise it throws a doubt if any was left, or else the first refusal. */
  inSomeReading(verify: () => void): void {
    let outcome: Refusal | Doubt | undefined;
    let tried = 0;
    for (const _ of this.readings.each()) {
      if (++tried > MAX_READINGS) throw new Doubt(`JSON lets its values be read in more than ${MAX_READINGS} ways`);
      try {
        verify();
        return;
      } catch (error) {
        if (error instanceof Doubt) outcome = error;
        else if (error instanceof Refusal) outcome ??= error;
        else throw error;
      }
    }
    throw outcome;
  }

  spent(question: string): Doubt {
    return new Doubt(`the search reached its memory limit or its ${this.maxSteps} steps (--max-steps) ${question}`);
  }

  private listNames(): void {
    for (let operation = 0; operation < this.input.operations.count; operation++) {
      for (const name of [this.invocationOf(operation), this.nameOf(operation)]) {
        this.operations.set(name, (this.operations.get(name) ?? operation) === operation ? operation : AMBIGUOUS);
      }
    }
  }
}

/** A model's re-checker. It throws a `Refusal` or a `Doubt`, and shares no inference with the checker. */
export interface Verifier {
  /** `levels` are the report's verdicts, by level. */
  anomaly(claim: Claim, levels: Fields): void;
  /** Replays the orders, and then tells what the history tested. */
  certificate?(proofs: readonly Fields[]): Activity;
}

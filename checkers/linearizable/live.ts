/** Checks a history while it grows. Each batch costs about its own events and the operations that were still open. */

import { INFO } from "../../histories/history.ts";
import type { CheckInput } from "../model.ts";
import type { CheckOptions } from "../options.ts";
import type { Anomaly } from "../report.ts";
import { describeViolation } from "./explain.ts";
import { budgetFor, checkWithoutSearch, type KeyOutcome, locate } from "./key-check.ts";
import { CallReader, KeyHistory } from "./key-history.ts";
import { KeySearch } from "./key-search.ts";
import { EVERY_KEY, identityAt, type KeyRule, keyAtOf, keyValue } from "./keys.ts";
import type { Model } from "./model.ts";

export type LiveInput = Pick<CheckInput, "values" | "operations" | "options">;

interface LiveKey<State, Op> {
  readonly keyAt: number;
  readonly members: number[];
  /** Undefined once the key is invalid or its budget is spent. */
  search: KeySearch<State, Op> | undefined;
  /** The places in `members` of the operations that had not completed. */
  open: number[];
  /** How many of `members` the search has been given. */
  known: number;
}

/** Before a model is asked to decide the whole key, the search may take this many steps, and one for each operation. */
const STEPS_BEFORE_DECIDING = 20_000;

export class LiveCheck<State, Op> {
  /** One for each key that cannot be explained, in the order found. None is ever taken back. */
  readonly anomalies: Anomaly[] = [];
  /** How many keys are no longer watched, because their budget ran out. */
  undecidedKeys = 0;
  private readonly modelFor: (input: LiveInput) => Model<State, Op>;
  private readonly ruleFor: (model: Model<State, Op>, options: CheckOptions) => KeyRule;
  private started: { readonly model: Model<State, Op>; readonly reader: CallReader<Op> } | undefined;
  private readonly keys = new Map<number | string, LiveKey<State, Op>>();
  private readonly shared: number[] = [];
  /** The keys that have an open operation. */
  private busy = new Set<LiveKey<State, Op>>();
  private operationCount = 0;

  constructor(modelFor: LiveCheck<State, Op>["modelFor"], ruleFor: LiveCheck<State, Op>["ruleFor"]) {
    this.modelFor = modelFor;
    this.ruleFor = ruleFor;
  }

  /**
   * Takes a later snapshot of the same history, with the same options, and returns the anomalies that are new. They
   * have the `key` and `at` that an offline check gives. Bad input throws, after which the check is of no more use.
   */
  advance(input: LiveInput): Anomaly[] {
    const { values, operations, options } = input;
    if (!operations.hasRealTime) return [];
    if (!this.started) {
      const model = this.modelFor(input);
      this.started = { model, reader: new CallReader(model, values, operations, options.independent ?? false) };
    }
    const { model, reader } = this.started;
    reader.values = values;
    reader.operations = operations;
    const touched = this.busy;
    this.busy = new Set();
    this.takeOperations(input, this.ruleFor(model, options), touched);

    const limit = (operations.gap < 0 ? values.history.length : operations.gap) - 1;
    const found: { at: number; anomaly: Anomaly }[] = [];
    for (const key of touched) {
      const { search, members } = key;
      if (!search || !this.moveOn(key, search, limit)) continue;
      const budget = budgetFor(members.length, options.maxSteps);
      const outcome = judge(model, search, budget);
      if (outcome.verdict === "valid") continue;
      key.search = undefined;
      if (outcome.verdict === "unknown") this.undecidedKeys++;
      else {
        const anomaly = describeViolation(model, search.history, keyValue(values, key.keyAt), outcome, budget);
        found.push({ at: outcome.at, anomaly });
      }
    }
    const anomalies = found.sort((a, b) => a.at - b.at).map(({ anomaly }) => anomaly);
    for (const anomaly of anomalies) this.anomalies.push(anomaly);
    return anomalies;
  }

  private takeOperations({ values, operations }: LiveInput, rule: KeyRule, touched: Set<LiveKey<State, Op>>): void {
    const { model, reader } = this.started!;
    for (; this.operationCount < operations.count; this.operationCount++) {
      const operation = this.operationCount;
      const keyAt = keyAtOf(values, operations, operation, rule);
      if (keyAt === EVERY_KEY) this.shared.push(operation);
      const identity = identityAt(values, Math.max(0, keyAt));
      if (!this.keys.has(identity) && keyAt !== EVERY_KEY) {
        const members = [...this.shared];
        const search = new KeySearch(model, new KeyHistory(reader, members, -1));
        this.keys.set(identity, { keyAt, members, search, open: [], known: 0 });
      }
      for (const key of keyAt === EVERY_KEY ? this.keys.values() : [this.keys.get(identity)!]) {
        if (!key.search) continue;
        key.members.push(operation);
        touched.add(key);
      }
    }
  }

  /** Gives the search the longer prefix, and returns whether an outcome has become known in it. */
  private moveOn(key: LiveKey<State, Op>, search: KeySearch<State, Op>, limit: number): boolean {
    const { completion, outcome } = search.history.reader.operations;
    const { members } = key;
    const unseen = Array.from({ length: members.length - key.known }, (_, i) => key.known + i);
    const candidates = [...key.open, ...unseen];
    // An operation that timed out stays what it was while open: uncertain.
    const settled = candidates.find(
      (index) => outcome[members[index]!] !== INFO && completion[members[index]!]! <= limit,
    );
    const open = candidates.filter((index) => completion[members[index]!]! < 0);
    if (open.length > 0) this.busy.add(key);
    if (settled === undefined) return false;
    search.moveTo(limit, Math.min(settled, key.known), open);
    key.open = open;
    key.known = members.length;
    return true;
  }
}

/** A model that needs no search must read the whole key, so it is asked only when the search costs as much. */
function judge<State, Op>(
  model: Model<State, Op>,
  search: KeySearch<State, Op>,
  budget: number,
): KeyOutcome<State, Op> {
  const { history, steps } = search;
  let outcome = search.decide(Math.min(budget, steps + STEPS_BEFORE_DECIDING + history.length));
  if (outcome.verdict === "valid") return outcome;
  const decided = checkWithoutSearch(model, history);
  if (decided) {
    // Those steps decided nothing, and must not use up the budget of a key that may need a search later.
    search.steps = steps;
    return decided;
  }
  if (outcome.verdict === "unknown") outcome = search.decide(budget);
  return outcome.verdict === "invalid" ? locate(search, outcome, budget) : outcome;
}

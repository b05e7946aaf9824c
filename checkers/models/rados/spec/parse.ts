/** Reads a RADOS operation from its events. */

import { FAIL, INFO, OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt, mismatchedCompletion } from "../../../../histories/operations.ts";
import { after } from "../../../../histories/tokens.ts";
import type { Values } from "../../../../histories/values.ts";
import type { Recorded } from "../../linearizable/spec/spec.ts";
import { Fields } from "./fields.ts";
import {
  ENDINGS,
  type Ending,
  type ObjectOp,
  type PoolOp,
  type RadosOp,
  type RadosStep,
  type Read,
  type Result,
  STEP_KINDS,
  type StepName,
  type Turn,
} from "./operation.ts";
import { parseResult, parseStep } from "./parse-step.ts";

/** Far above any OSD's limit, and low enough that sizes stay exact as numbers. */
const MAX_OBJECT_BYTES = 2 ** 52;
const NO_RESULTS: readonly undefined[] = [];
const NO_SNAPSHOTS: readonly number[] = [];
const KINDS = new Map(Object.entries(STEP_KINDS));
const fieldsOfValues = new WeakMap<Values, Fields>();

/** Undefined for an operation that neither changes nor observes anything. */
export function parseOperation(recorded: Recorded): RadosOp | undefined {
  const { values, f, call } = recorded;
  let fields = fieldsOfValues.get(values);
  if (!fields) {
    fields = new Fields(values);
    fieldsOfValues.set(values, fields);
  }
  fields.enterEvent(call);
  if (f === "op") return parseObjectOp(fields, recorded);
  if (f === "snap-create" || f === "snap-remove") return parsePoolOp(fields, f, recorded);
  throw fields.error(`f must be op, snap-create or snap-remove, not ${brief(f)}`);
}

/** The error of a `fail` as the model spells it, or "" if it has none. */
export function errorOf(values: Values, completion: number): string {
  const at = values.fieldAt(completion, "error");
  const name = values.name(values.history.tape[at]!);
  if (name) return name.replace(/^-/, "").toUpperCase();
  return values.decode(at) === null ? "" : brief(values.decode(at));
}

function parsePoolOp(fields: Fields, f: PoolOp["f"], recorded: Recorded): PoolOp | undefined {
  const { values, outcome, call, completion, argumentAt, resultAt } = recorded;
  fields.step = f;
  if (!fields.isNull(values.history.keyAt[call]!)) throw fields.error("it acts on the whole pool, so it takes no key");
  const snap = fields.bytes(argumentAt, "the value");
  if (!fields.isNull(resultAt) && !values.equal(argumentAt, resultAt)) {
    throw changed(recorded, "the snapshot", argumentAt, resultAt);
  }
  if (outcome !== FAIL) return { f, snap, ending: "ok" };
  const error = errorOf(values, completion);
  return error === "EEXIST" || error === "ENOENT" ? { f, snap, ending: error } : undefined;
}

function parseObjectOp(fields: Fields, recorded: Recorded): ObjectOp | undefined {
  const { values, outcome, completion, argumentAt } = recorded;
  const { snapAt } = fields;
  const snap = fields.isNull(snapAt) ? undefined : fields.snap(snapAt, "snap");
  const { steps, writes } = stepsAt(fields, argumentAt);
  const snapc = writes ? contextAt(fields, fields.snapcAt) : NO_SNAPSHOTS;
  if (writes && steps.some(isTooLarge)) {
    if (outcome !== OK) return undefined;
    throw errorAt(values.history, completion, "limit", "this makes an object of more than 2^52 bytes, the limit");
  }
  if (outcome !== OK) {
    const ending = outcome === INFO ? "ok" : judgedError(errorOf(values, completion), steps);
    if (!ending || (outcome === INFO && (!writes || snap !== undefined))) return undefined;
    return {
      f: "op",
      steps,
      writes,
      snap,
      snapc,
      turn: undefined,
      ending,
      isAcknowledged: false,
      results: NO_RESULTS,
      version: undefined,
    };
  }

  fields.enterEvent(completion);
  const { snapAt: answeredSnapAt, versionAt } = fields;
  if (!fields.isNull(answeredSnapAt) && !values.equal(snapAt, answeredSnapAt)) {
    throw changed(recorded, "the snapshot", snapAt, answeredSnapAt);
  }
  const version = fields.isNull(versionAt) ? undefined : fields.count(versionAt, "version");
  if (version !== undefined && !Number.isSafeInteger(version)) throw fields.wrong(versionAt, "version", "below 2^53");
  const turn = writes ? turnAt(fields, fields.pipelineAt) : undefined;
  const results = resultsOf(fields, recorded, steps, writes);
  return { f: "op", steps, writes, snap, snapc, turn, ending: "ok", isAcknowledged: true, results, version };
}

function contextAt(fields: Fields, at: number): readonly number[] {
  if (fields.isNull(at)) return NO_SNAPSHOTS;
  fields.step = "";
  const ids = new Set<number>();
  for (let item = at + 1, end = fields.listEnd(at, "snapc"); item < end; item++) {
    ids.add(fields.snapId(item, "an item of snapc"));
  }
  return [...ids].sort((a, b) => b - a);
}

function turnAt(fields: Fields, at: number): Turn | undefined {
  if (fields.isNull(at)) return undefined;
  const [client, sent, acked] = fields.named(at, "pipeline", ["client", "sent", "acked"]);
  return {
    client: fields.bytes(client, "client"),
    sent: fields.count(sent, "sent"),
    acked: fields.count(acked, "acked"),
  };
}

function stepsAt(fields: Fields, at: number): { steps: RadosStep[]; writes: boolean } {
  const { tape, values } = fields;
  let writes = false;
  let steps: RadosStep[] | undefined;
  for (let item = at + 1, end = fields.listEnd(at, "the value"); item < end; item = after(tape, item)) {
    fields.step = "";
    fields.enterStep(item);
    const { argumentAt, resultAt } = fields;
    const nameAt = item + 1;
    const name = values.name(tape[nameAt]!);
    const kind = KINDS.get(name);
    if (!kind) throw fields.error(`there is no step ${brief(values.decode(nameAt))}; docs/rados.md lists them`);
    fields.step = name;
    if (!fields.isNull(resultAt) && kind !== "read") throw fields.error("only a read has a result");
    writes ||= kind === "mutation";
    const step = parseStep(fields, name as StepName, argumentAt);
    // An empty array takes room for 17 at its first push.
    if (steps) steps.push(step);
    else steps = [step];
  }
  if (!steps) throw fields.error("an operation needs at least one step");
  if (writes && steps.some(needsOwnOperation)) requireOwnOperation(fields, steps);
  return { steps, writes };
}

/** It also holds the `ok` to the steps that were asked for, so that a reply cannot drop or alter one unnoticed. */
function resultsOf(
  fields: Fields,
  recorded: Recorded,
  steps: RadosStep[],
  writes: boolean,
): readonly (Result | undefined)[] {
  const { tape, values } = fields;
  const { argumentAt, resultAt } = recorded;
  const end = fields.isNull(resultAt) ? resultAt : fields.listEnd(resultAt, "the value");
  let results: (Result | undefined)[] | undefined;
  let asked = argumentAt + 1;
  let answered = resultAt + 1;
  for (let index = 0; index < steps.length; index++) {
    const step = steps[index]!;
    if (answered >= end) throw changed(recorded, "the list of steps", argumentAt, resultAt);
    fields.step = step.name;
    fields.enterStep(answered);
    const { argumentAt: answeredArgumentAt, resultAt: at } = fields;
    const askedArgumentAt = after(tape, asked) > asked + 2 ? asked + 2 : 0;
    const isSameName = tape[answered + 1] === tape[asked + 1] || values.name(tape[answered + 1]!) === step.name;
    if (!isSameName || !sameArgument(fields, askedArgumentAt, answeredArgumentAt)) {
      throw changed(recorded, `step ${index + 1}`, asked, answered);
    }
    if (!fields.isNull(at)) {
      if (KINDS.get(step.name) !== "read") throw fields.error("only a read has a result");
      results ??= new Array(steps.length);
      results[index] = parseResult(fields, step as Read, at);
    } else if (!writes && KINDS.get(step.name) === "read") {
      throw fields.error("the ok of a read must hold its result: [name, argument, result]");
    }
    asked = after(tape, asked);
    answered = after(tape, answered);
  }
  if (answered < end) throw changed(recorded, "the list of steps", argumentAt, resultAt);
  return results ?? NO_RESULTS;
}

/** No argument, null and {} all mean the same. */
function sameArgument(fields: Fields, a: number, b: number): boolean {
  if (fields.values.equal(a, b)) return true;
  return [a, b].every((at) => fields.isNull(at) || brief(fields.values.decode(at)) === "{}");
}

function changed({ values, call, completion }: Recorded, what: string, askedAt: number, answeredAt: number): Error {
  const [asked, answered] = [askedAt, answeredAt].map((at) => brief(values.decode(at)));
  return mismatchedCompletion(values.history, call, completion, `${what} was ${asked} and is now ${answered}`);
}

/** An OSD runs these on what is stored, whatever the other steps have done. */
function needsOwnOperation(step: RadosStep): boolean {
  return step.name === "copy-from" || (step.name === "rollback" && typeof step.snap === "number");
}

function requireOwnOperation(fields: Fields, [first, second, ...rest]: readonly RadosStep[]): void {
  fields.step = "";
  if (first!.name === "rollback" && !second) return;
  if (first!.name === "copy-from" && second?.name === "create" && !second.exclusive && rest.length === 0) return;
  throw fields.error(
    [first, second, ...rest].some((step) => step?.name === "copy-from")
      ? 'a copy must be copy-from and then ["create"], or the object takes its source\'s version, which may be lower'
      : "a rollback to a self-managed snapshot must be its operation's only step",
  );
}

function isTooLarge(step: RadosStep): boolean {
  if (step.name === "write") return step.off + step.payload.bytes.length > MAX_OBJECT_BYTES;
  return step.name === "truncate" && step.size > MAX_OBJECT_BYTES;
}

/** The error, if the state of the object decides it. Any other says only that nothing changed. */
function judgedError(error: string, steps: readonly RadosStep[]): Ending | undefined {
  if (!Object.hasOwn(ENDINGS, error)) return undefined;
  // librados also gives ERANGE for a buffer that is too small, and EINVAL for arguments that a pool will not take.
  const has = (name: StepName): boolean => steps.some((step) => step.name === name);
  if (error === "ERANGE" && !has("assert-version") && (has("read") || has("getxattr"))) return undefined;
  if (error === "EINVAL" && !steps.some(isInvalid)) return undefined;
  return error as Ending;
}

function isInvalid(step: RadosStep): boolean {
  if (step.name === "omap-cmp") return step.op === "ne" || step.op === "gte" || step.op === "lte";
  return step.name === "assert-version" && step.version === 0;
}

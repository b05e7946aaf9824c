/** Reads an operation in the spelling of etcd's robustness suite, where a member that is zero or empty may be left out. */

import { ETCD_OPERATIONS } from "../../../../histories/etcd-report.ts";
import { FAIL, OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { isMap, NULL } from "../../../../histories/tokens.ts";
import type { Recorded } from "../../linearizable/spec/spec.ts";
import { lexiconOf, Member, N } from "./member.ts";
import type { EtcdOp, Found, Listing, RangeStep, Refusal, Step, WatchEvent } from "./operation.ts";

/** Undefined for an operation that neither changes nor observes anything. */
export function parseOperation({
  values,
  f: given,
  outcome,
  call,
  completion,
  argumentAt,
  resultAt,
}: Recorded): EtcdOp | undefined {
  const input = new Member(lexiconOf(values), call, argumentAt);
  const f = given || values.name(values.history.tape[input.get(N.type).at]!);
  if (!ETCD_OPERATIONS.includes(f))
    throw input.error(`the etcd model has ${ETCD_OPERATIONS.join(", ")}, but no ${brief(f)}`);
  // An answer does not repeat its request, so one with no invocation says nothing.
  if (call === completion) return undefined;
  const request = input.get(N[f as keyof typeof N]);
  if (f !== "defragment" && !isMap(values.history.tape[request.at]!)) throw request.wrong("a map");
  const output = new Member(input.lexicon, completion, outcome === OK ? resultAt : 0);
  const clientError = output.textOf(N.clienterror);
  const refusal = refusalIn(outcome === FAIL ? brief(values.decode(values.fieldAt(completion, "error"))) : clientError);
  const isAcknowledged = outcome === OK && output.textOf(N.error) === "";
  const isRefused = outcome === FAIL || (isAcknowledged && clientError !== "");
  const revision = isAcknowledged && !isRefused ? Math.max(0, output.integerOf(N.revision)) : 0;
  if (isAcknowledged && !isRefused && revision === 0 && f !== "compact" && f !== "watch" && f !== "defragment")
    throw output.get(N.revision).wrong("at least 1");

  if (f === "txn") {
    const answer = output.get(N.txn);
    const isAnswered = isAcknowledged && !isRefused;
    const succeeded = isAnswered ? !answer.flagOf(N.failure) : undefined;
    const results = answer.itemsOf(N.results);
    const branch = (name: number, isTaken: boolean): Step[] =>
      request
        .itemsOf(name)
        .map((step, i) => stepOf(step, isTaken ? (results[i] ?? answer.get(N.results).none) : undefined));
    const success = branch(N.operationsonsuccess, succeeded === true);
    const failure = branch(N.operationsonfailure, succeeded === false);
    const conditions = request.itemsOf(N.conditions).map((each) => ({
      key: each.keyOf(N.key),
      mod: each.integerOf(N.expectedrevision),
      version: each.integerOf(N.expectedversion),
    }));
    const writes = (succeeded === undefined ? [...success, ...failure] : succeeded ? success : failure).some(mayWrite);
    return isRefused || (!isAnswered && !writes)
      ? undefined
      : { f, revision, isAcknowledged, writes, conditions, success, failure, succeeded };
  }
  if (f === "range") {
    const step = rangeOf(request, isRefused ? undefined : output.get(N.range));
    const at = revisionIn(request, output);
    return (isRefused ? refusal && at > 0 : isAcknowledged)
      ? { f, revision, isAcknowledged: true, writes: false, step, at, refusal }
      : undefined;
  }
  if (f === "compact") {
    const at = request.integerOf(N.revision);
    return isRefused && !refusal
      ? undefined
      : { f, revision: 0, isAcknowledged: isAcknowledged || isRefused, writes: !refusal, at, refusal };
  }
  if (f === "watch") {
    const key = request.keyOf(N.key);
    const isPrefix = request.flagOf(N.withprefix);
    const from = revisionIn(request, output);
    const events = output.itemsOf(N.events).map(eventOf);
    const progress = output.flagOf(N.isprogressnotify) ? output.integerOf(N.revision) : 0;
    if (!isAcknowledged || isRefused || (events.length === 0 && progress === 0)) return undefined;
    return {
      f,
      revision: 0,
      isAcknowledged,
      writes: false,
      key,
      isPrefix,
      from,
      continues: input.flagOf(N.continues),
      events,
      progress,
    };
  }
  const lease = request.idOf(N.leaseid);
  // Nobody knows the id of a lease whose grant was not answered.
  if (f === "defragment" || isRefused || lease === "0") return undefined;
  return { f: f === "leasegrant" ? "grant" : "revoke", revision, isAcknowledged, writes: true, lease };
}

function mayWrite(step: Step): boolean {
  return step.f === "put" || (step.f === "delete" && step.deleted !== 0);
}

function refusalIn(error: string): Refusal | undefined {
  if (error === "") return undefined;
  return /has been compacted/.test(error) ? "compacted" : /future rev/.test(error) ? "future" : undefined;
}

/** A negative one counts back from the latest that the client knew, and its answer then says which that was. */
function revisionIn(request: Member, output: Member): number {
  const asked = request.integerOf(N.revision);
  if (asked < 0 && output.at > 0 && output.integerOf(N.at) <= 0)
    throw output.get(N.at).wrong("the revision that was meant");
  return asked < 0 ? output.integerOf(N.at) : asked;
}

function stepOf(step: Member, result: Member | undefined): Step {
  const type = step.textOf(N.type);
  if (type === "range-operation") return rangeOf(step.get(N.range), result);
  if (type === "delete-operation")
    return { f: "delete", key: step.get(N.delete).keyOf(N.key), deleted: result?.integerOf(N.deleted) };
  if (type !== "put-operation") throw step.get(N.type).wrong("range-operation, put-operation or delete-operation");
  const put = step.get(N.put);
  return { f: "put", key: put.keyOf(N.key), value: contentOf(put), lease: put.idOf(N.leaseid) };
}

function rangeOf(range: Member, answer: Member | undefined): RangeStep {
  return {
    f: "range",
    start: range.keyOf(N.start),
    end: range.keyOf(N.end),
    limit: range.integerOf(N.limit),
    keysOnly: range.flagOf(N.keysonly),
    result: answer && listingOf(answer),
  };
}

function listingOf(answer: Member): Listing {
  return { found: answer.itemsOf(N.kvs).map(foundOf), count: answer.integerOf(N.count) };
}

function foundOf(member: Member): Found {
  return {
    key: member.keyOf(N.key),
    value: contentOf(member),
    mod: member.integerOf(N.modrevision),
    version: member.integerOf(N.version),
  };
}

function contentOf(owner: Member): string {
  if (!isMap(owner.tokenOf(N.value))) return `=${owner.textOf(N.value)}`;
  const value = owner.get(N.value);
  const hash = value.integerOf(N.hash);
  return hash === 0 ? `=${value.textOf(N.value)}` : `#${hash}`;
}

function eventOf(event: Member): WatchEvent {
  const type = event.textOf(N.type);
  if (type !== "put-operation" && type !== "delete-operation")
    throw event.get(N.type).wrong("put-operation or delete-operation");
  const previous = event.get(N.prevvalue);
  return {
    revision: event.integerOf(N.revision),
    key: event.keyOf(N.key),
    value: type === "put-operation" ? contentOf(event) : undefined,
    isCreate: event.tokenOf(N.iscreate) === NULL ? undefined : event.flagOf(N.iscreate),
    previous: previous.token === NULL ? undefined : foundOf(previous),
  };
}

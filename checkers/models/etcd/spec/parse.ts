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
  const clientError = output.get(N.clienterror).text;
  const refusal = refusalIn(outcome === FAIL ? brief(values.decode(values.fieldAt(completion, "error"))) : clientError);
  const isAcknowledged = outcome === OK && output.get(N.error).text === "";
  const isRefused = outcome === FAIL || (isAcknowledged && clientError !== "");
  const revision = isAcknowledged && !isRefused ? Math.max(0, output.get(N.revision).integer) : 0;
  if (isAcknowledged && !isRefused && revision === 0 && f !== "compact" && f !== "watch" && f !== "defragment")
    throw output.get(N.revision).wrong("at least 1");

  if (f === "txn") {
    const answer = output.get(N.txn);
    const isAnswered = isAcknowledged && !isRefused;
    const succeeded = isAnswered ? !answer.get(N.failure).flag : undefined;
    const results = answer.get(N.results).items;
    const branch = (name: number, isTaken: boolean): Step[] =>
      request
        .get(name)
        .items.map((step, i) => stepOf(step, isTaken ? (results[i] ?? answer.get(N.results).none) : undefined));
    const success = branch(N.operationsonsuccess, succeeded === true);
    const failure = branch(N.operationsonfailure, succeeded === false);
    const conditions = request.get(N.conditions).items.map((each) => ({
      key: each.get(N.key).key,
      mod: each.get(N.expectedrevision).integer,
      version: each.get(N.expectedversion).integer,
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
    const at = request.get(N.revision).integer;
    return isRefused && !refusal
      ? undefined
      : { f, revision: 0, isAcknowledged: isAcknowledged || isRefused, writes: !refusal, at, refusal };
  }
  if (f === "watch") {
    const key = request.get(N.key).key;
    const isPrefix = request.get(N.withprefix).flag;
    const from = revisionIn(request, output);
    const events = output.get(N.events).items.map(eventOf);
    const progress = output.get(N.isprogressnotify).flag ? output.get(N.revision).integer : 0;
    if (!isAcknowledged || isRefused || (events.length === 0 && progress === 0)) return undefined;
    return {
      f,
      revision: 0,
      isAcknowledged,
      writes: false,
      key,
      isPrefix,
      from,
      continues: input.get(N.continues).flag,
      events,
      progress,
    };
  }
  const lease = request.get(N.leaseid).id;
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
  const asked = request.get(N.revision).integer;
  if (asked < 0 && output.at > 0 && output.get(N.at).integer <= 0)
    throw output.get(N.at).wrong("the revision that was meant");
  return asked < 0 ? output.get(N.at).integer : asked;
}

function stepOf(step: Member, result: Member | undefined): Step {
  const type = step.get(N.type).text;
  if (type === "range-operation") return rangeOf(step.get(N.range), result);
  if (type === "delete-operation")
    return { f: "delete", key: step.get(N.delete).get(N.key).key, deleted: result?.get(N.deleted).integer };
  if (type !== "put-operation") throw step.get(N.type).wrong("range-operation, put-operation or delete-operation");
  const put = step.get(N.put);
  return { f: "put", key: put.get(N.key).key, value: contentOf(put.get(N.value)), lease: put.get(N.leaseid).id };
}

function rangeOf(range: Member, answer: Member | undefined): RangeStep {
  return {
    f: "range",
    start: range.get(N.start).key,
    end: range.get(N.end).key,
    limit: range.get(N.limit).integer,
    keysOnly: range.get(N.keysonly).flag,
    result: answer && listingOf(answer),
  };
}

function listingOf(answer: Member): Listing {
  return { found: answer.get(N.kvs).items.map(foundOf), count: answer.get(N.count).integer };
}

function foundOf(member: Member): Found {
  return {
    key: member.get(N.key).key,
    value: contentOf(member.get(N.value)),
    mod: member.get(N.modrevision).integer,
    version: member.get(N.version).integer,
  };
}

function contentOf(member: Member): string {
  if (!isMap(member.token)) return `=${member.text}`;
  const hash = member.get(N.hash).integer;
  return hash === 0 ? `=${member.get(N.value).text}` : `#${hash}`;
}

function eventOf(event: Member): WatchEvent {
  const type = event.get(N.type).text;
  if (type !== "put-operation" && type !== "delete-operation")
    throw event.get(N.type).wrong("put-operation or delete-operation");
  const isCreate = event.get(N.iscreate);
  const previous = event.get(N.prevvalue);
  return {
    revision: event.get(N.revision).integer,
    key: event.get(N.key).key,
    value: type === "put-operation" ? contentOf(event.get(N.value)) : undefined,
    isCreate: isCreate.token === NULL ? undefined : isCreate.flag,
    previous: previous.token === NULL ? undefined : foundOf(previous),
  };
}

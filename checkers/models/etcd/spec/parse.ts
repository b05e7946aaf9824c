/** Reads an operation in the spelling of etcd's robustness suite, where a member that is zero or empty may be left out. */

import type { AlibiError } from "../../../../histories/errors.ts";
import { ETCD_OPERATIONS, memberAt } from "../../../../histories/etcd-report.ts";
import { FAIL, OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { errorAt } from "../../../../histories/operations.ts";
import { FALSE, isList, isMap, isScalar, NULL, TRUE } from "../../../../histories/tokens.ts";
import { itemsAt, type Values } from "../../../../histories/values.ts";
import type { Recorded } from "../../linearizable/spec/spec.ts";
import type { EtcdOp, Listing, RangeStep, Refusal, Step, Stored, WatchEvent } from "./operation.ts";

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
  const input = new Member(values, call, argumentAt, "the value");
  const f = given || values.name(values.history.tape[input.get("type").at]!);
  if (!ETCD_OPERATIONS.includes(f))
    throw input.error(`the etcd model has ${ETCD_OPERATIONS.join(", ")}, but no ${brief(f)}`);
  // An answer does not repeat its request, so one with no invocation says nothing.
  if (call === completion) return undefined;
  const request = input.get(f);
  if (f !== "defragment" && !isMap(values.history.tape[request.at]!)) throw request.wrong("a map");
  const output = new Member(values, completion, outcome === OK ? resultAt : 0, "the value");
  const refusal = refusalIn(
    outcome === FAIL ? brief(values.decode(values.fieldAt(completion, "error"))) : output.get("clienterror").text,
  );
  const isAcknowledged = outcome === OK && output.get("error").text === "";
  const isRefused = outcome === FAIL || (isAcknowledged && output.get("clienterror").text !== "");
  const revision = isAcknowledged && !isRefused ? Math.max(0, output.get("revision").integer) : 0;
  if (isAcknowledged && !isRefused && revision === 0 && f !== "compact" && f !== "watch" && f !== "defragment")
    throw output.get("revision").wrong("at least 1");

  if (f === "txn") {
    const answer = output.get("txn");
    const isAnswered = isAcknowledged && !isRefused;
    const succeeded = isAnswered ? !answer.get("failure").flag : undefined;
    const results = answer.get("results").items;
    const branch = (name: string, isTaken: boolean): Step[] =>
      request
        .get(name)
        .items.map((step, i) => stepOf(step, isTaken ? (results[i] ?? answer.get("results").none) : undefined));
    const [success, failure] = [
      branch("operationsonsuccess", succeeded === true),
      branch("operationsonfailure", succeeded === false),
    ];
    const conditions = request.get("conditions").items.map((each) => ({
      key: each.get("key").key,
      mod: each.get("expectedrevision").integer,
      version: each.get("expectedversion").integer,
    }));
    const writes = (succeeded === undefined ? [...success, ...failure] : succeeded ? success : failure).some(mayWrite);
    return isRefused || (!isAnswered && !writes)
      ? undefined
      : { f, revision, isAcknowledged, writes, conditions, success, failure, succeeded };
  }
  if (f === "range") {
    const step = rangeOf(request, isRefused ? undefined : output.get("range"));
    const at = revisionIn(request, output);
    return (isRefused ? refusal && at > 0 : isAcknowledged)
      ? { f, revision, isAcknowledged: true, writes: false, step, at, refusal }
      : undefined;
  }
  if (f === "compact") {
    const at = request.get("revision").integer;
    return isRefused && !refusal
      ? undefined
      : { f, revision: 0, isAcknowledged: isAcknowledged || isRefused, writes: !refusal, at, refusal };
  }
  if (f === "watch") {
    const watch = {
      key: request.get("key").key,
      isPrefix: request.get("withprefix").flag,
      from: revisionIn(request, output),
    };
    const events = output.get("events").items.map(eventOf);
    const progress = output.get("isprogressnotify").flag ? output.get("revision").integer : 0;
    if (!isAcknowledged || isRefused || (events.length === 0 && progress === 0)) return undefined;
    return {
      f,
      revision: 0,
      isAcknowledged,
      writes: false,
      ...watch,
      continues: input.get("continues").flag,
      events,
      progress,
    };
  }
  const lease = request.get("leaseid").id;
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
  const asked = request.get("revision").integer;
  if (asked < 0 && output.at > 0 && output.get("at").integer <= 0)
    throw output.get("at").wrong("the revision that was meant");
  return asked < 0 ? output.get("at").integer : asked;
}

function stepOf(step: Member, result: Member | undefined): Step {
  const type = step.get("type").text;
  if (type === "range-operation") return rangeOf(step.get("range"), result);
  if (type === "delete-operation")
    return { f: "delete", key: step.get("delete").get("key").key, deleted: result?.get("deleted").integer };
  if (type !== "put-operation") throw step.get("type").wrong("range-operation, put-operation or delete-operation");
  const put = step.get("put");
  return { f: "put", key: put.get("key").key, value: contentOf(put.get("value")), lease: put.get("leaseid").id };
}

function rangeOf(range: Member, answer: Member | undefined): RangeStep {
  const listing = (from: Member): Listing => ({
    found: from.get("kvs").items.map((each) => ({ key: each.get("key").key, ...storedOf(each) })),
    count: from.get("count").integer,
  });
  const [start, end] = [range.get("start").key, range.get("end").key];
  return {
    f: "range",
    start,
    end,
    limit: range.get("limit").integer,
    keysOnly: range.get("keysonly").flag,
    result: answer && listing(answer),
  };
}

function storedOf(member: Member): Stored {
  return {
    value: contentOf(member.get("value")),
    mod: member.get("modrevision").integer,
    version: member.get("version").integer,
  };
}

function contentOf(member: Member): string {
  if (!isMap(member.token)) return `=${member.text}`;
  const hash = member.get("hash").integer;
  return hash === 0 ? `=${member.get("value").text}` : `#${hash}`;
}

function eventOf(event: Member): WatchEvent {
  const type = event.get("type").text;
  if (type !== "put-operation" && type !== "delete-operation")
    throw event.get("type").wrong("put-operation or delete-operation");
  const [isCreate, previous] = [event.get("iscreate"), event.get("prevvalue")];
  return {
    revision: event.get("revision").integer,
    key: event.get("key").key,
    value: type === "put-operation" ? contentOf(event.get("value")) : undefined,
    isCreate: isCreate.token === NULL ? undefined : isCreate.flag,
    previous: previous.token === NULL ? undefined : storedOf(previous),
  };
}

/** A place on the tape. Position 0 holds null, and so stands for whatever is left out. */
class Member {
  readonly at: number;
  private readonly values: Values;
  private readonly event: number;
  private readonly name: string;

  constructor(values: Values, event: number, at: number, name: string) {
    this.values = values;
    this.event = event;
    this.at = at;
    this.name = name;
  }

  get token(): number {
    return this.values.history.tape[this.at]!;
  }

  get none(): Member {
    return new Member(this.values, this.event, 0, this.name);
  }

  /** `name` is in lower case. */
  get(name: string): Member {
    if (this.token !== NULL && !isMap(this.token)) throw this.wrong("a map");
    return new Member(this.values, this.event, memberAt(this.values, this.at, name), name);
  }

  get items(): Member[] {
    if (this.token !== NULL && !isList(this.token)) throw this.wrong("a list");
    return itemsAt(this.values.history.tape, this.at).map((at) => new Member(this.values, this.event, at, this.name));
  }

  get text(): string {
    const text = isScalar(this.token) ? (this.values.scalar(this.token) ?? "") : undefined;
    if (typeof text !== "string") throw this.wrong("a string");
    return text;
  }

  /** etcd orders keys by their bytes. So does `<`, once each character stands for one. */
  get key(): string {
    const { text } = this;
    return /[^\0-\x7f]/.test(text) ? Buffer.from(text).toString("latin1") : text;
  }

  get integer(): number {
    if (this.token >= 0) return this.token;
    const value = this.values.decode(this.at) ?? 0;
    if (!Number.isSafeInteger(value)) throw this.wrong("an integer below 2^53");
    return value as number;
  }

  /** A lease's id, which may be past 2^53. */
  get id(): string {
    const value = this.values.decode(this.at) ?? 0;
    if (typeof value !== "bigint" && !Number.isInteger(value)) throw this.wrong("an integer");
    return String(value);
  }

  get flag(): boolean {
    if (this.token !== TRUE && this.token !== FALSE && this.token !== NULL) throw this.wrong("true or false");
    return this.token === TRUE;
  }

  wrong(shape: string): AlibiError {
    return this.error(
      `${this.name} must be ${shape}, ${this.at === 0 ? "and is missing" : `not ${brief(this.values.decode(this.at))}`}`,
    );
  }

  error(message: string): AlibiError {
    return errorAt(this.values.history, this.event, "bad-operation", message);
  }
}

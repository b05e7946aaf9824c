/** What is particular to the records that etcd's robustness suite saves. docs/etcd.md describes them. */

import { AlibiError } from "./errors.ts";
import type { Value } from "./history.ts";
import { isRecord } from "./json.ts";
import { after, isMap } from "./tokens.ts";
import type { Values } from "./values.ts";

export const ETCD_OPERATIONS = ["range", "txn", "leasegrant", "leaserevoke", "compact", "defragment", "watch"];

export interface WatchRecord {
  readonly Request: Value;
  readonly Responses: Value;
}

/** If the record is one of etcd's: its operation, and the error that leaves its outcome unknown, or "". */
export function etcdRecordOf(values: Values, record: number): { f: string; error: string } | undefined {
  const f = values.name(values.history.tape[memberAt(values, values.fieldAt(record, "input"), "type")]!);
  if (!ETCD_OPERATIONS.includes(f)) return undefined;
  const error = values.decode(memberAt(values, values.fieldAt(record, "output"), "error"));
  return { f, error: typeof error === "string" ? error : "" };
}

/** Each response becomes a watch of its own, from the first revision that was still to come, answered when it arrived. */
export function watchRecords({ Request, Responses }: WatchRecord, client: string, line: number): object[] {
  if (!isRecord(Request) || !Array.isArray(Responses ?? [])) {
    throw new AlibiError("bad-event", 'a watch needs a map as its "Request" and a list as its "Responses"', line);
  }
  let next = Number(Request.Revision ?? 0);
  return ((Responses ?? []) as Value[]).flatMap((response) => {
    if (!isRecord(response)) throw new AlibiError("bad-event", "each response of a watch must be a map", line);
    const { Time = 0, Error: error, ...Output } = response;
    const events = Array.isArray(Output.Events) ? (Output.Events as { Revision?: Value }[]) : [];
    if (error || (events.length === 0 && !Output.IsProgressNotify)) return [];
    const Input = { Type: "watch", Watch: { ...Request, Revision: next } };
    const isResumed = next !== Number(Request.Revision ?? 0);
    const reached = events.length > 0 ? events.at(-1)?.Revision : Output.Revision;
    next = Math.max(next, Number(reached ?? 0) + 1);
    return [
      {
        ClientId: client,
        Input: { ...Input, ...(isResumed && { Continues: true }) },
        Call: Time,
        Output,
        Return: Time,
      },
    ];
  });
}

/** Where a member of the map at `at` is on the tape, or 0. `name` is in lower case. */
function memberAt(values: Values, at: number, name: string): number {
  const { tape } = values.history;
  if (!isMap(tape[at]!)) return 0;
  for (let item = at + 1, end = after(tape, at); item < end; item = after(tape, after(tape, item))) {
    if (values.name(tape[item]!) === name) return item + 1;
  }
  return 0;
}

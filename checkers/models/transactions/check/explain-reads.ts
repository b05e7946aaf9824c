/** Explains the anomalies that one or two reads show by themselves. */

import type { Value } from "../../../../histories/history.ts";
import { brief, toJson } from "../../../../histories/json.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { membersOf } from "../../../graph/groups.ts";
import type { ReadWitness } from "../spec/witness.ts";
import type { ScanFault } from "./scans.ts";
import { finalWriteOf, READ, type Transactions } from "./transactions.ts";
import { Words } from "./words.ts";

/** The numbers are steps, but for `elementAt`, a position on the tape. */
export type ReadFault = { readonly read: number } & (
  | { readonly type: "G1a" | "G1b" | "future-read" | "duplicate-elements" | "missed-own-write"; readonly write: number }
  | { readonly type: "garbage-read"; readonly elementAt: number }
  | { readonly type: "dirty-update"; readonly write: number; readonly earlier: number }
  | { readonly type: "incompatible-order"; readonly write: number; readonly earlier: number }
  | { readonly type: "incompatible-order" | "lost-update"; readonly other: number }
  /** `since` is the transaction's previous read of the key, if any, and its writes after that. */
  | { readonly type: "internal"; readonly since: readonly number[] }
);

export function describeRead(txns: Transactions, fault: ReadFault): Omit<Anomaly<ReadWitness>, "type"> {
  const words = new Words(txns);
  const { read } = fault;
  const lines = [`${words.who(read)} read ${words.key(read)} as ${words.value(read)}.`, ...objection(words, fault)];
  if (hasTwins(txns, fault)) lines.push("Others wrote that value too, but none of them left it to be read.");
  const key = words.keyOf(read);
  const witness: ReadWitness = {
    kind: "read",
    key,
    read: words.readAt(read),
    ...("write" in fault && { write: words.writeAt(fault.write) }),
    ...("earlier" in fault && { earlier: words.writeAt(fault.earlier) }),
    ...("elementAt" in fault && { value: txns.values.decode(fault.elementAt) }),
    ...("other" in fault && { other: words.readAt(fault.other) }),
  };
  return { key, ops: words.ops, explanation: words.explanation(lines), witness };
}

export function describeScan(txns: Transactions, fault: ScanFault): Omit<Anomaly<ReadWitness>, "type"> {
  const words = new Words(txns);
  const step = words.stepOn(fault.key);
  const [key, scan, row] = [words.keyOf(step), words.scan(fault.scan), words.key(step)];
  const { read, predicate } = words.scanAt(fault.scan);
  let witness: ReadWitness = { kind: "read", key, read, predicate };
  const lines = [`${scan} did not return ${row}.`];
  if (fault.type === "predicate-mismatch") {
    witness = { kind: "read", key, read };
    const how = fault.isTwice ? "twice" : `as ${words.value(fault.row)}, which does not match`;
    lines[0] = `${scan} returned ${row} ${how}.`;
  } else if (fault.type === "missed-own-write") {
    witness = { ...witness, write: words.writeAt(fault.write) };
    lines.push(`It had itself just written ${words.value(fault.write)}, which matches.`);
  } else {
    const start = brief(txns.initial.get(fault.key)!.value);
    lines.push(
      `That started as ${start}, which matches, and so does every version that another transaction may have left.`,
    );
  }
  return { key, ops: words.ops, explanation: words.explanation(lines), witness };
}

function objection(words: Words, fault: ReadFault): string[] {
  const { txns, wrote } = words;
  const finalWrite = (step: number): string => words.value(finalWriteOf(txns, txns.owner[step]!, txns.key[step]!));
  switch (fault.type) {
    case "garbage-read":
      if (words.valueOf(fault.read) === null) return ["It had a row from the start, which no transaction deleted."];
      return [
        `No transaction, whatever its outcome, ${wrote} ${brief(txns.values.decode(fault.elementAt))} to that key.`,
      ];
    case "G1a":
      return [
        `${words.who(fault.write)} ${words.isDelete(fault.write) ? "deleted it" : `${wrote} ${words.value(fault.write)}`}, but it failed.`,
        "Nobody may see what a failed transaction did. This is an aborted read.",
      ];
    case "G1b":
      return [
        `${words.who(fault.write)} ${wrote} ${words.value(fault.write)}, and then ${finalWrite(fault.write)}.`,
        "Others may see only the state in which a transaction leaves a key. This is an intermediate read.",
      ];
    case "future-read":
      return [`It ${wrote} ${words.value(fault.write)} itself, but only after that read.`];
    case "missed-own-write":
      return [
        `It had itself just ${words.isList ? "appended" : "written"} ${words.value(fault.write)}, and must see that.`,
      ];
    case "duplicate-elements":
      return [`The list holds ${words.value(fault.write)} twice, but ${words.who(fault.write)} appended it only once.`];
    case "dirty-update":
      return [
        `${words.who(fault.earlier)} appended ${words.value(fault.earlier)}, but it failed.`,
        `${words.who(fault.write)} appended ${words.value(fault.write)} after that and committed, so it built on aborted data.`,
      ];
    case "lost-update":
      return [
        `${words.who(fault.other)} read the same.`,
        `Then ${words.who(fault.read)} ${wrote} ${finalWrite(fault.read)}, and ${words.who(fault.other)} ${wrote} ${finalWrite(fault.other)}.`,
        "Both committed, so whichever came second should have seen the other's write. This is a lost update.",
      ];
    case "incompatible-order":
      if ("other" in fault) return divergence(words, fault.read, fault.other);
      return [
        `${words.who(fault.write)} appended ${words.value(fault.earlier)} and then ${words.value(fault.write)}.`,
        "The list has the second without the first before it.",
      ];
    case "internal":
      return [ownKnowledge(words, fault.since)];
  }
}

function hasTwins({ stepsOfKey, key, role, values, valueAt }: Transactions, fault: ReadFault): boolean {
  if (fault.type !== "G1a" && fault.type !== "G1b" && fault.type !== "future-read") return false;
  const { write } = fault;
  return membersOf(stepsOfKey, key[write]!).some(
    (step) => step !== write && role[step] !== READ && values.equal(valueAt[step]!, valueAt[write]!),
  );
}

function divergence(words: Words, read: number, other: number): string[] {
  const [mine, theirs] = [read, other].map((step) => words.valueOf(step)) as [Value[], Value[]];
  const at = mine.findIndex((element, i) => toJson(element) !== toJson(theirs[i]));
  return [
    `${words.who(other)} read it as ${words.value(other)}.`,
    `They differ at element ${at + 1}: ${brief(mine[at])} against ${brief(theirs[at])}.`,
    "A list only grows at its end, so of any two reads, one must start with the other.",
  ];
}

function ownKnowledge(words: Words, since: readonly number[]): string {
  const [previous] = since.filter((step) => words.txns.role[step] === READ);
  const writes = since.filter((step) => step !== previous).map((step) => words.valueOf(step));
  const values = brief(writes).slice(1, -1);
  if (previous === undefined) {
    return `It had itself just ${words.isList ? `appended ${values}, so the list must end that way` : `written ${values}`}.`;
  }
  const then = writes.length > 0 ? `then appended ${values}` : "has not changed it since";
  return `It had itself read ${words.value(previous)} and ${then}. Others' writes may not appear in mid-transaction.`;
}

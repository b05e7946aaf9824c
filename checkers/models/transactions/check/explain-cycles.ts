/** Explains a cycle of dependencies, one step at a time. */

import { eventName } from "../../../../histories/history.ts";
import { startOf } from "../../../../histories/operations.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { membersOf } from "../../../graph/groups.ts";
import type { CycleShape, CycleWitness, Edge } from "../spec/witness.ts";
import { type Cycle, type CycleKind, fromEarliest, kindOf, shapeOf } from "./cycle.ts";
import { type Dependency, INFERRED, PROCESS, REALTIME, RW, WR } from "./dependency-graph.ts";
import { finalWriteOf, READ, type Transactions, transactionName } from "./transactions.ts";
import { INITIAL, type ListOrders, type Versions } from "./versions.ts";
import { Words } from "./words.ts";

const MAX_LINES_PER_CYCLE = 40;

const SHAPE_MEANINGS: Record<CycleShape, string> = {
  phantom: "This is a phantom: a scan missed a write that changed which rows match.",
  "lost update": "This is a lost update: a write was based on a read that another write had already outdated.",
  "write skew": "This is write skew: each changed what another had read, without seeing the others' changes.",
  "long fork": "This is a long fork: two readers saw two writes in opposite orders.",
  "fractured read": "This is a fractured read: one of a transaction's writes was seen, and another was not.",
  "non-repeatable read": "This is a non-repeatable read: one key was seen both with and without a write.",
  "stale read": "This is a stale read: it missed a write that was already done.",
};

const KIND_MEANINGS: Record<CycleKind, string> = {
  G0: "The order of the writes alone is contradictory.",
  G1c: "Information flowed in a circle, so something was seen before it had happened.",
  "G-single-item": "A transaction missed a write, yet came after it: it did not see one consistent state.",
  "G-nonadjacent-item": "No choice of snapshots explains this: the transactions disagree on the order of commits.",
  "G2-item": "Each may have seen a consistent snapshot, but they cannot have run one at a time.",
};

export function meaningOf(kind: CycleKind, shape: CycleShape | undefined): string {
  return shape ? SHAPE_MEANINGS[shape] : KIND_MEANINGS[kind];
}

export function describeCycle(versions: Versions, found: Cycle): Omit<Anomaly<CycleWitness>, "type"> {
  const cycle = fromEarliest(found);
  const words = new Words(versions.txns);
  const { edges, lines } = narrate(versions, words, cycle);
  const shape = shapeOf(versions.txns, cycle);
  const meaning = cycle.some(({ because }) => because)
    ? "The readers cannot all have seen whole transactions in one order of writes."
    : meaningOf(kindOf(cycle), shape);
  const ending = [`So ${words.txn(cycle[0]!.from)} would have to come before itself.`, meaning];
  const witness: CycleWitness = { kind: "cycle", ...(shape && { shape }), cycle: edges };
  return { ops: words.ops, explanation: words.explanation([...lines, ...ending]), witness };
}

/** A path as data, and as a line for each dependency. */
export function narrate(
  versions: Versions,
  words: Words,
  path: readonly Dependency[],
): { edges: Edge[]; lines: string[] } {
  const told = path.map((dependency) => tell(versions, words, dependency));
  const lines = told.flatMap(({ why, details = [] }, i) => [
    `- ${words.txn(path[i]!.from)} comes before ${words.txn(path[i]!.to)}: ${why}`,
    ...details.map((line) => `    ${line}`),
  ]);
  const hidden = lines.length - MAX_LINES_PER_CYCLE;
  if (hidden > 1)
    lines.splice(MAX_LINES_PER_CYCLE / 2, hidden, `- … ${hidden} more steps, which the JSON report has …`);
  return { edges: told.map(({ edge }) => edge), lines };
}

interface Told {
  readonly edge: Edge;
  readonly why: string;
  readonly details?: readonly string[];
}

function tell(versions: Versions, words: Words, dependency: Dependency): Told {
  const { txns } = versions;
  const { kind, cause, lastCause } = dependency;
  const ends = { from: transactionName(txns, dependency.from), to: transactionName(txns, dependency.to) };
  const [from, to] = [words.txn(dependency.from), words.txn(dependency.to)];
  if (kind & PROCESS) return { edge: { type: "process", ...ends }, why: "the same process ran them in that order." };
  if (kind & REALTIME) {
    const start = startOf(txns.history, txns.operations, dependency.to);
    const when = `${txns.operations.lostStarts.has(dependency.to) ? "in the gap from" : "at"} event ${eventName(txns.history, start)}`;
    const shared = cause < 0 ? "" : `, and both touch ${words.key(cause)}`;
    return {
      edge: { type: "realtime", ...ends, ...(cause >= 0 && { shared: words.keyOf(cause) }) },
      why: `${from} had finished before ${to} began, ${when}${shared}.`,
    };
  }
  if (dependency.scan) {
    const omitted = `${words.scan(dependency.scan)} did not return ${words.key(cause)}`;
    const write = `${words.who(cause)}'s ${words.written(cause)}`;
    const sighting = {
      ...ends,
      key: words.keyOf(cause),
      value: words.valueOf(cause),
      ...words.scanAt(dependency.scan),
    };
    return kind & WR
      ? { edge: { type: "wr", ...sighting }, why: `${omitted}, having seen ${write}.` }
      : { edge: { type: "rw", ...sighting }, why: `${omitted}, having seen it as it was before ${write}.` };
  }
  const key = words.keyOf(cause);
  if (kind & WR) {
    const write = cause === lastCause ? writeShown(versions, dependency) : cause;
    const what = words.isList
      ? `${from} appended ${words.value(write)}`
      : `${from} ${words.isDelete(write) ? "deleted it" : "wrote that"}`;
    return {
      edge: { type: "wr", ...ends, key, value: words.valueOf(write), read: words.readAt(lastCause) },
      why: `${to} read ${words.key(cause)} as ${words.value(lastCause)}, and ${what}.`,
    };
  }
  if (kind & RW) {
    const write = missedWrite(versions, dependency);
    const read = `${from} read ${words.key(cause)} as ${words.value(cause)}`;
    const overwritten = !words.isList && versions.source[cause] !== INITIAL;
    const how = kind & INFERRED ? "overwrote" : "also read, and overwrote";
    const edge = { type: "rw", ...ends, key, value: words.valueOf(write), read: words.readAt(cause) } as const;
    if (words.isDelete(write)) return { edge, why: `${read}, before ${to} deleted it.` };
    return {
      edge,
      why: overwritten
        ? `${read}, which ${to} ${how} with ${words.value(write)}.`
        : `${read}, without the ${words.value(write)} that ${to} ${words.wrote}.`,
    };
  }
  return tellWriteOrder(versions, words, dependency, ends);
}

function tellWriteOrder(
  versions: Versions,
  words: Words,
  dependency: Dependency,
  ends: Pick<Edge, "from" | "to">,
): Told {
  const { txns, lists } = versions;
  const { cause: later, because } = dependency;
  const [from, to] = [words.txn(dependency.from), words.txn(dependency.to)];
  const observed = lists && !(dependency.kind & INFERRED);
  const earlier = observed
    ? appendBefore(versions, dependency.from, later)
    : finalWriteOf(txns, dependency.from, txns.key[later]!);
  const [first, second] = [words.written(earlier), words.written(later)];
  const edge = {
    type: "ww",
    ...ends,
    key: words.keyOf(later),
    earlier: words.valueOf(earlier),
    value: words.valueOf(later),
  } as const;
  if (because) {
    const seen = narrate(versions, words, because.path);
    const reader = words.who(because.read);
    return {
      edge: { ...edge, read: words.readAt(because.read), seen: seen.edges },
      why: `${reader} read ${words.key(later)} as ${to}'s ${second}, not as ${from}'s ${first}, though it had seen ${from}:`,
      details: seen.lines,
    };
  }
  if (!observed) return { edge, why: `in ${words.key(later)}, ${to}'s ${second} follows ${from}'s ${first}.` };
  const isRead = lists.place[later]! >= 0;
  const read = shortestReadOf(txns, lists, isRead ? later : earlier);
  // The reader only bears witness, so it is not introduced as one of the transactions at fault.
  const seen = `T${words.readAt(read).op} read ${words.key(later)} as ${words.value(read)}`;
  return {
    edge: { ...edge, read: words.readAt(read) },
    why: `${seen}, with ${from}'s ${first} ${isRead ? "before" : "but not yet"} ${to}'s ${second}.`,
  };
}

function shortestReadOf({ stepsOfKey, key, role }: Transactions, lists: ListOrders, append: number): number {
  const { place, longestRead } = lists;
  const reads = membersOf(stepsOfKey, key[append]!).filter(
    (step) => role[step] === READ && place[step]! > place[append]!,
  );
  // The longest read has no place if it repeats an element.
  if (reads.length === 0) return longestRead[key[append]!]!;
  return reads.reduce((shortest, read) => (place[read]! < place[shortest]! ? read : shortest));
}

function writeShown(versions: Versions, { from, cause: read }: Dependency): number {
  return versions.source[read]! >= 0 ? versions.source[read]! : appendBefore(versions, from, read);
}

/** The first write of `to` that the read does not show. */
function missedWrite({ txns, lists }: Versions, { to, cause: read }: Dependency): number {
  if (!lists) return finalWriteOf(txns, to, txns.key[read]!);
  return writesOf(txns, to, txns.key[read]!).find((write) => !isShownBefore(lists, write, read))!;
}

/** The transaction's last append that the list shows before a later append, or within a read. */
function appendBefore({ txns, lists }: Versions, from: number, later: number): number {
  return writesOf(txns, from, txns.key[later]!).findLast((write) => isShownBefore(lists!, write, later))!;
}

/** A step that has no place in the list's order comes after all that do. */
function isShownBefore({ place }: ListOrders, append: number, later: number): boolean {
  return place[append]! >= 0 && (place[later]! < 0 || place[append]! < place[later]!);
}

function writesOf(txns: Transactions, txn: number, key: number): number[] {
  const writes: number[] = [];
  for (let step = txns.firstStep[txn]!; step < txns.firstStep[txn + 1]!; step++) {
    if (txns.key[step] === key && txns.role[step] !== READ) writes.push(step);
  }
  return writes;
}

/** Re-checks the anomalies of the invariants, each from the operations of its key. */

import { OK, plainName, type Value } from "../../../../histories/history.ts";
import { isInteger } from "../../../../histories/integers.ts";
import { brief, isRecord } from "../../../../histories/json.ts";
import { isList, isMap, NULL } from "../../../../histories/tokens.ts";
import { itemsAt } from "../../../../histories/values.ts";
import { type Claim, demand, demandFacts, demandKind, demandOps, listOf, type Source } from "../../../verify/claims.ts";
import type { BankOptions } from "../spec/options.ts";
import { accountOf } from "../spec/witness.ts";
import { QUEUE, SET, verifyMissing, verifyRepeated, verifyUndelivered, verifyUnexpected } from "./collections.ts";
import { type Op, Subject } from "./subject.ts";

/** By model and type of anomaly. */
const VERIFIERS = new Map<string, (subject: Subject, claim: Claim) => void>([
  ["set lost-element", (subject, claim) => verifyMissing(subject, claim, "set")],
  ["set unexpected-element", (subject, claim) => verifyUnexpected(subject, claim, SET)],
  ["set-full lost-element", (subject, claim) => verifyMissing(subject, claim, "set-full")],
  ["set-full stale-element", (subject, claim) => verifyMissing(subject, claim, "set-full")],
  ["set-full unexpected-element", (subject, claim) => verifyUnexpected(subject, claim, SET)],
  ["set-full duplicate-element", (subject, claim) => verifyRepeated(subject, claim, SET)],
  ["total-queue lost-element", verifyUndelivered],
  ["total-queue unexpected-element", (subject, claim) => verifyUnexpected(subject, claim, QUEUE)],
  ["total-queue duplicate-element", (subject, claim) => verifyRepeated(subject, claim, QUEUE)],
  ["g-set lost-element", (subject, claim) => verifyMissing(subject, claim, "g-set")],
  ["g-set unexpected-element", (subject, claim) => verifyUnexpected(subject, claim, SET)],
  ["counter counter-too-low", verifyBounds],
  ["counter counter-too-high", verifyBounds],
  ["pn-counter counter-too-low", (subject, claim) => verifyBounds(subject, claim, true)],
  ["pn-counter counter-too-high", (subject, claim) => verifyBounds(subject, claim, true)],
  ["pn-counter impossible-sum", verifySum],
  ["sequential trailing-nil", verifyParts],
  ["bank wrong-total", verifyTotal],
  ["bank unexpected-key", verifyAccount],
  ["bank nil-balance", verifyAccount],
  ["bank negative-value", verifyAccount],
  ["bank changed-balance", verifyChange],
  ["long-fork long-fork", verifyFork],
  ["unique-ids duplicate-id", verifyRepeatedId],
]);

const MAX_TOTALS = 1 << 23;

/** These are allowed unless the option `anomalies` names them. */
const TOLERATED = ["set-full stale-element", "total-queue duplicate-element"];

export function verifyInvariant(source: Source, model: string, claim: Claim): void {
  const name = `${model} ${claim.type}`;
  const verify = VERIFIERS.get(name);
  demand(verify, `${brief(claim.type)} is no anomaly of the ${model} model`);
  const isForbidden = !TOLERATED.includes(name) || source.input.options.anomalies?.map(plainName).includes(claim.type);
  demand(isForbidden, `the ${model} model allows ${claim.type} unless --anomalies names it`);
  verify(new Subject(source, claim.key), claim);
}

function integer(value: unknown): bigint {
  demand(isInteger(value), () => `${brief(value)} is no integer`);
  return BigInt(value as number);
}

function sum(amounts: readonly bigint[]): bigint {
  return amounts.reduce((a, b) => a + b, 0n);
}

function verifyBounds(subject: Subject, claim: Claim, lags = false): void {
  demandKind(claim, "counter-bounds");
  const { options, operations } = subject.source.input;
  const { hasRealTime, call } = operations;
  const read = subject.acknowledgedAt(claim.witness.read, "read");
  const adds = subject.attempted("add").map((op) => ({
    amount: integer(subject.argument(op)),
    isSure: hasRealTime && (!lags || subject.isFinal(read)) && op.outcome === OK && subject.precedes(op, read),
    isPossible: !hasRealTime || call[op.operation]! < read.end,
  }));
  const bound = (counts: (amount: bigint) => boolean): bigint => {
    const counted = adds.filter(({ amount, isSure, isPossible }) => isSure || (isPossible && counts(amount)));
    return integer(options.initial ?? 0) + sum(counted.map(({ amount }) => amount));
  };
  subject.demandNoGapBefore(read);
  const lower = bound((amount) => amount < 0);
  const upper = bound((amount) => amount > 0);
  const value = integer(subject.result(read) ?? 0);
  demandFacts(claim.witness, { value, lower, upper });
  const isOut = claim.type === "counter-too-low" ? value < lower : value > upper;
  demand(isOut, `${value} is not beyond that bound`);
  demandOps(claim, [read]);
}

function verifySum(subject: Subject, claim: Claim): void {
  demandKind(claim, "counter-sum");
  const { options, operations } = subject.source.input;
  const read = subject.acknowledgedAt(claim.witness.read, "read");
  demand(subject.isFinal(read) && operations.hasRealTime, `event ${read.name} is no final read in real time`);
  subject.demandNoGapBefore(read);
  const adds = subject.attempted("add").filter(({ start }) => start < read.end);
  const isSure = (add: Op): boolean => add.outcome === OK && subject.precedes(add, read);
  const certain = integer(options.initial ?? 0) + sum(adds.filter(isSure).map((add) => integer(subject.argument(add))));
  const value = integer(subject.result(read) ?? 0);
  demandFacts(claim.witness, { value, certain });
  let totals = new Set([certain]);
  for (const add of adds.filter((each) => !isSure(each))) {
    const amount = integer(subject.argument(add));
    totals = new Set([...totals].flatMap((total) => [total, total + amount]));
    if (totals.size > Math.min(MAX_TOTALS, subject.source.maxSteps))
      throw subject.source.spent("among the sums of the adds");
  }
  demand(!totals.has(value), `some of the adds come to ${value}`);
  demandOps(claim, [read]);
}

function verifyParts(subject: Subject, claim: Claim): void {
  demandKind(claim, "missing-part");
  const { found, missing } = claim.witness;
  const read = subject.acknowledgedAt(claim.witness.read, "read");
  const parts = listOf(listOf(subject.result(read), "a read")[1], "its parts");
  demand(
    typeof found === "number" && typeof missing === "number" && found < missing,
    "the missing part must come later",
  );
  demand((parts[found] ?? null) !== null && parts[missing] === null, `event ${read.name} does not have those parts so`);
  demandOps(claim, [read]);
}

/** A read is a map from accounts to balances, or a list of the balances of accounts 0, 1 and so on. */
function balancesOf(subject: Subject, read: Op): { account: string; balance: Value }[] {
  const { history, values } = subject.source.input;
  const at = subject.resultAt(read);
  const items = itemsAt(history.tape, at).map((item) => values.decode(item));
  if (!isMap(history.tape[at]!)) return items.map((balance, i) => ({ account: String(i), balance }));
  return items.flatMap((name, i) => (i % 2 === 0 ? { account: accountOf(name), balance: items[i + 1]! } : []));
}

function verifyTotal(subject: Subject, claim: Claim): void {
  demandKind(claim, "bank-total");
  const { witness } = claim;
  const { totalAmount }: BankOptions = subject.source.input.options;
  const names = totalAmount === undefined ? [witness.read, witness.baseline] : [witness.read];
  const reads = names.map((name) => subject.acknowledgedAt(name, "read"));
  const totalOf = (read: Op): bigint => sum(balancesOf(subject, read).map(({ balance }) => integer(balance ?? 0)));
  const [total, expected = BigInt(totalAmount!)] = reads.map(totalOf);
  demandFacts(witness, { total, expected, baseline: reads[1]?.name });
  demand(total !== expected, "the totals agree");
  demandOps(claim, reads);
}

function verifyAccount(subject: Subject, claim: Claim): void {
  demandKind(claim, "bank-account");
  const { witness, type } = claim;
  const { account } = witness;
  const read = subject.acknowledgedAt(witness.read, "read");
  const entriesIn = (op: Op) => balancesOf(subject, op).filter((entry) => entry.account === account);
  const balance = subject.source.readings.oneOf(entriesIn(read))?.balance;
  demand(balance !== undefined, `event ${read.name} has no account ${brief(account)}`);
  demandFacts(witness, { balance });
  if (type !== "unexpected-key") {
    demand(type === "nil-balance" ? balance === null : integer(balance) < 0, `the balance is ${brief(balance)}`);
    const isAllowed = type === "negative-value" && (subject.source.input.options as BankOptions).allowNegativeBalances;
    demand(!isAllowed, "negative balances are allowed");
    demandOps(claim, [read]);
    return;
  }

  const reads = subject.acknowledged("read");
  const isWhole = (op: Op): boolean => {
    const balances = balancesOf(subject, op);
    return balances.length > 0 && balances.every(({ balance }) => balance !== null);
  };
  const baseline = reads.find(isWhole) ?? reads[0]!;
  demandFacts(witness, { baseline: baseline.name });
  demand(entriesIn(baseline).length === 0, `event ${baseline.name} has that account`);
  demandUnnamed(subject, subject.ops, account);
  demand(subject.source.input.operations.gap < 0, "a transfer that is missing in the gap may name that account");
  demandOps(claim, [baseline, read]);
}

function verifyChange(subject: Subject, claim: Claim): void {
  demandKind(claim, "bank-account");
  const { witness } = claim;
  const reads = [witness.baseline, witness.read].map((name) => subject.acknowledgedAt(name, "read"));
  const [baseline, read] = reads as [Op, Op];
  const [was, balance] = reads.map(
    (op) => balancesOf(subject, op).findLast(({ account }) => account === witness.account)?.balance ?? 0,
  );
  const { tape } = subject.source.input.history;
  demand(
    reads.every((op) => isMap(tape[subject.resultAt(op)]!)),
    "a list does not say which account is which",
  );
  demandFacts(witness, { balance });
  demand(baseline.end < read.end && was !== balance, `event ${baseline.name} is no earlier read of another balance`);
  const { hasRealTime } = subject.source.input.operations;
  const timely = subject.attempted("transfer").filter(({ start }) => !hasRealTime || start < read.end);
  demandUnnamed(subject, timely, witness.account);
  subject.demandNoGapBefore(read);
  demandOps(claim, reads);
}

function demandUnnamed(subject: Subject, ops: readonly Op[], account: unknown): void {
  for (const transfer of ops.filter(({ f }) => f === "transfer")) {
    const asked = subject.argument(transfer);
    for (const [field, name] of Object.entries(isRecord(asked) ? asked : {})) {
      const isNamed = accountOf(name) === account && ["from", "to"].includes(plainName(field));
      demand(!isNamed, `event ${transfer.name} names that account`);
    }
  }
}

function verifyFork(subject: Subject, claim: Claim): void {
  demandKind(claim, "forked-reads");
  const reads = listOf(claim.witness.reads, "reads").map((name) => subject.acknowledgedAt(name, "read"));
  const keys = listOf(claim.witness.keys, "keys");
  demand(reads.length === 2 && keys.length === 2, "it takes two reads and two keys");
  const { history, values } = subject.source.input;
  const { tape } = history;
  const steps = reads.map((read) =>
    subject.elementsAt(read).map((at) => {
      const [, keyAt, valueAt = 0] = isList(tape[at]!) ? itemsAt(tape, at) : [];
      demand(keyAt !== undefined, `event ${read.name} has a step with no key`);
      return { keyAt, isWritten: tape[valueAt] !== NULL };
    }),
  );
  const places = steps[0]!.map(({ keyAt }) => keyAt);
  for (const [j, key] of keys.entries()) {
    const meant = subject.source.meant(key, places);
    for (const [i, read] of reads.entries()) {
      const fits = steps[i]!.find(({ keyAt }) => values.identity(keyAt) === meant)?.isWritten === (i === j);
      demand(fits, `event ${read.name} does not read key ${brief(key)} as ${i === j ? "written" : "unwritten"}`);
    }
  }
  demandOps(claim, reads);
}

function verifyRepeatedId(subject: Subject, claim: Claim): void {
  demandKind(claim, "repeated-id");
  const ops = listOf(claim.witness.events, "events").map((name) => subject.acknowledgedAt(name, "generate"));
  demand(ops.length === 2 && ops[0] !== ops[1], "it takes two operations");
  const [first, second] = ops as [Op, Op];
  demandFacts(claim.witness, { id: subject.result(second) });
  const isSame = subject.source.input.values.equal(subject.resultAt(first), subject.resultAt(second));
  demand(isSame, `event ${first.name} does not have its id`);
  demandOps(claim, ops);
}

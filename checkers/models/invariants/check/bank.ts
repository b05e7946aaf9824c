/**
 * Jepsen's `bank`: transfers only move money, so every read of all the accounts has the same total, and an account
 * that no transfer names keeps its balance. It does not ask whether the amounts explain the balances. A read has at
 * most one anomaly, the first in Jepsen's order.
 */

import { FAIL, OK } from "../../../../histories/history.ts";
import { type Integer, plus } from "../../../../histories/integers.ts";
import { brief } from "../../../../histories/json.ts";
import { isMap, isScalar, NULL } from "../../../../histories/tokens.ts";
import { itemsAt } from "../../../../histories/values.ts";
import type { BankOptions } from "../spec/options.ts";
import { accountOf } from "../spec/witness.ts";
import type { Findings } from "./findings.ts";
import { invariantChecker } from "./invariant.ts";
import type { Subject } from "./subject.ts";

type Balance = readonly [account: string, balance: Integer | null];

const TRANSFER_FIELDS = ["from", "to", "amount"];

export const bank = invariantChecker({
  name: "bank",
  writes: ["transfer"],
  reads: ["read"],
  measures: ["reads"],
  judge,
  needs,
});

interface Transfer {
  readonly operation: number;
  readonly from: string;
  readonly to: string;
  readonly amount: Integer;
}

function judge(subject: Subject, findings: Findings): void {
  const { totalAmount, allowNegativeBalances }: BankOptions = subject.input.options;
  const { gap, hasRealTime, completion } = subject.input.operations;
  const { tape } = subject.input.history;
  const accounts = new Set<string>();
  /** By account, when the first transfer that may have changed it began. */
  const firstMoves = new Map<string, number>();
  const transfers = transfersOf(subject, findings);
  for (const { operation, from, to } of transfers) {
    const start = hasRealTime ? subject.start(operation) : -1;
    for (const account of [from, to]) {
      accounts.add(account);
      if (subject.outcome(operation) !== FAIL)
        firstMoves.set(account, Math.min(start, firstMoves.get(account) ?? start));
    }
  }
  const reads = subject.acknowledged("read");
  findings.count("reads", reads.length);
  if (reads.length === 0) {
    findings.doubt("the balances were never read");
    return;
  }
  const first = reads.find((read) => isWhole(balancesOf(subject, read))) ?? reads[0]!;
  const baseline = subject.name(first);
  const opening = balancesOf(subject, first);
  for (const [account] of opening) accounts.add(account);
  const expected = totalAmount ?? totalOf(opening);
  if (opening.length === 0) findings.doubt("no read holds a balance for each of its accounts");
  else if (totalAmount === undefined && reads.length === 1) {
    findings.doubt("there is only one read, and no --total-amount to compare it with");
  }

  const openingBalances = new Map(opening);
  /** The opening accounts whose first transfer had not begun by the end of the read in hand. */
  let unmoved = [...openingBalances.keys()];
  let hasChanged = false;
  for (const operation of reads) {
    const balances = balancesOf(subject, operation);
    const read = subject.name(operation);
    const blame = (type: string, [account, balance]: Balance, why: string, more?: { baseline: number }): void =>
      findings.anomaly(type, () => ({
        ops: more ? [baseline, read] : [read],
        lines: [`The read at event ${read} gives account ${brief(account)} the balance ${balance}.`, why],
        witness: { kind: "bank-account", read, account, balance, ...more },
      }));
    const stranger = balances.find(([account]) => !accounts.has(account));
    const blank = balances.find(([, balance]) => balance === null);
    const overdrawn = balances.find(([, balance]) => balance! < 0);
    const total = totalOf(balances);
    hasChanged ||= balances.some(([account, balance]) => balance !== (openingBalances.get(account) ?? 0));
    // Any later transfer could name the account, so one that is missing explains a read before the gap too.
    if (stranger && gap < 0) {
      const why = `No transfer names that account, and the read at event ${baseline} does not have it.`;
      blame("unexpected-key", stranger, why, { baseline });
    } else if (blank) blame("nil-balance", blank, "Every account must have a balance.");
    else if (total !== expected) {
      const inferred = totalAmount === undefined;
      findings.anomaly("wrong-total", () => ({
        ops: inferred ? [baseline, read] : [read],
        lines: [
          `The balances at event ${read} add up to ${total}: ${brief(Object.fromEntries(balances), 200)}.`,
          inferred
            ? `Those at event ${baseline} add up to ${expected}, and a transfer cannot change the total.`
            : `The bank holds ${expected}, and a transfer cannot change that.`,
        ],
        witness: { kind: "bank-total", read, total, expected, ...(inferred && { baseline }) },
      }));
    } else if (overdrawn && !allowNegativeBalances) {
      blame("negative-value", overdrawn, "No balance may be negative, unless --allow-negative-balances is given.");
    } else if (completion[operation]! > completion[first]! && !subject.maySeeMissing(operation)) {
      const isUnmoved = (account: string): boolean => (firstMoves.get(account) ?? Infinity) > completion[operation]!;
      const was = (account: string): Integer => openingBalances.get(account) ?? 0;
      unmoved = unmoved.filter(isUnmoved);
      const now = new Map(balances);
      const suspects = [...unmoved.filter((name) => !now.has(name)), ...now.keys()];
      const account = suspects.find((name) => isUnmoved(name) && (now.get(name) ?? 0) !== was(name));
      if (account === undefined) continue;
      if (transfers.length === 0 && now.has(account)) {
        findings.doubt("balances change, but the history has no transfer at all, so it may be only a part of the run");
        continue;
      }
      // Which account a place in a list stands for is only a guess.
      if (![first, operation].every((read) => isMap(tape[subject.resultAt(read)]!))) continue;
      const lacks = now.has(account) ? "" : "That is, it lacks the account. ";
      const why = `${lacks}It was ${was(account)} at event ${baseline}, and no transfer can have changed it.`;
      blame("changed-balance", [account, now.get(account) ?? 0], why, { baseline });
    }
  }
  findings.activity.wrote ||= hasChanged;
  if (!hasChanged && shouldHaveChanged(subject, transfers, first, reads.at(-1)!)) {
    findings.doubt("no read shows the effect of any acknowledged transfer, so the store may drop them all");
  }
}

/** The reads up to the baseline, the first that differs from it, and the first transfers to name or move each account. */
function needs(subject: Subject, old: readonly number[]): Iterable<number> {
  const reads = subject.acknowledged("read");
  const baseline = reads.findIndex((read) => isWhole(balancesOf(subject, read)));
  const opening = new Map(baseline < 0 ? [] : balancesOf(subject, reads[baseline]!));
  const differs = ([account, balance]: Balance): boolean => balance !== (opening.get(account) ?? 0);
  const changed = baseline < 0 ? undefined : reads.find((read) => balancesOf(subject, read).some(differs));
  if (changed === undefined) return old;
  const firsts = new Map<string, number>();
  for (const { operation, from, to } of transfersOf(subject)) {
    // An open transfer may yet fail, and then the next is the first to move the account.
    if (subject.input.operations.completion[operation]! < 0) continue;
    for (const use of [from, to].map((account) => `${subject.outcome(operation) === FAIL} ${account}`)) {
      firsts.set(use, Math.min(operation, firsts.get(use) ?? operation));
    }
  }
  return [...reads.slice(0, baseline + 1), changed, ...firsts.values()];
}

/** Whether the acknowledged transfers between the two reads leave some account with more or less. */
function shouldHaveChanged(subject: Subject, transfers: readonly Transfer[], first: number, last: number): boolean {
  const { call, completion } = subject.input.operations;
  const changes = new Map<string, Integer>();
  for (const { operation, from, to, amount } of transfers) {
    const isBetween = completion[first]! < call[operation]! && completion[operation]! < call[last]!;
    if (subject.outcome(operation) !== OK || !isBetween) continue;
    changes.set(from, plus(changes.get(from) ?? 0, -amount));
    changes.set(to, plus(changes.get(to) ?? 0, amount));
  }
  return [...changes.values()].some((change) => change !== 0);
}

function transfersOf(subject: Subject, findings?: Findings): Transfer[] {
  const { history, values } = subject.input;
  const { maxTransfer = Infinity }: BankOptions = subject.input.options;
  const transfers: Transfer[] = [];
  for (const operation of subject.operations) {
    if (subject.f(operation) !== "transfer") continue;
    const asked = transferAt(subject, subject.argumentAt(operation));
    if (asked.includes(0)) throw subject.malformed(operation, subject.argumentAt(operation), "from, to and amount");
    const answerAt = subject.resultAt(operation);
    const changed = transferAt(subject, answerAt).some((at, field) => !values.equal(at, asked[field]!));
    if (changed && history.tape[answerAt] !== NULL) throw subject.mismatch(operation);
    const [from, to] = [accountOf(values.decode(asked[0]!)), accountOf(values.decode(asked[1]!))];
    const amount = subject.integerAt(operation, asked[2]!);
    transfers.push({ operation, from, to, amount });
    if (amount > maxTransfer) {
      findings?.warn("a transfer is larger than --max-transfer", () => `event ${subject.name(operation)}`);
    }
  }
  return transfers;
}

/** Where each of `TRANSFER_FIELDS` is on the tape, or 0. A completion may add others, such as a timestamp. */
function transferAt({ input: { history, values } }: Subject, at: number): number[] {
  const fields = [0, 0, 0];
  const items = isMap(history.tape[at]!) ? itemsAt(history.tape, at) : [];
  for (let i = 0; i < items.length; i += 2) {
    const field = TRANSFER_FIELDS.indexOf(values.name(history.tape[items[i]!]!));
    if (field >= 0) fields[field] = items[i + 1]!;
  }
  return fields;
}

/** A read is a map from accounts to balances, or a list of the balances of accounts 0, 1 and so on. */
function balancesOf(subject: Subject, read: number): Balance[] {
  const { history, values } = subject.input;
  const { tape } = history;
  const at = subject.resultAt(read);
  if (isScalar(tape[at]!) && tape[at] !== NULL) throw subject.malformed(read, at, "a map from accounts to balances");
  const items = itemsAt(tape, at);
  const balanceAt = (item: number): Integer | null => (tape[item] === NULL ? null : subject.integerAt(read, item));
  if (!isMap(tape[at]!)) return items.map((item, account) => [String(account), balanceAt(item)]);
  const balances: Balance[] = [];
  for (let i = 0; i < items.length; i += 2)
    balances.push([accountOf(values.decode(items[i]!)), balanceAt(items[i + 1]!)]);
  return balances;
}

function isWhole(balances: readonly Balance[]): boolean {
  return balances.length > 0 && balances.every(([, balance]) => balance !== null);
}

function totalOf(balances: readonly Balance[]): Integer {
  return balances.reduce<Integer>((sum, [, balance]) => plus(sum, balance ?? 0), 0);
}

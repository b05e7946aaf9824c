/** Re-checks the anomalies that one or two reads show by themselves. */

import { FAIL, OK } from "../../../../histories/history.ts";
import { brief, spell } from "../../../../histories/json.ts";
import { type Claim, demand, demandOps, Refusal } from "../../../verify/claims.ts";
import { covers, matches } from "../spec/predicates.ts";
import { Sources } from "./sources.ts";
import type { Transactions, TxnStep } from "./transactions.ts";

export function verifyRead(txns: Transactions, claim: Claim): void {
  const { witness, type } = claim;
  const { key } = witness;
  demand(spell(claim.key) === spell(key), `it is on key ${brief(claim.key)}, but its witness is on ${brief(key)}`);
  const read = txns.readAt(witness.read, key, witness.predicate);
  const sources = new Sources(txns);
  const isOfScan = type === "missed-own-write" || type === "predicate-read-miss";
  demand(!read.predicate || isOfScan, `a row that was not returned does not show ${brief(type)}`);
  const named = [read];
  const theRead = `the read of T${read.txn.name}`;
  const stepIn = (field: "write" | "earlier" | "other"): TxnStep => {
    const step =
      field === "other"
        ? txns.readAt(witness.other, key)
        : txns.writeAt(witness[field], key, type === "missed-own-write" ? read : undefined);
    demand(step.key === read.key, `T${step.txn.name} and T${read.txn.name} act on different objects`);
    named.push(step);
    return step;
  };
  const shownWrite = (field: "write" | "earlier" = "write"): TxnStep => {
    const write = stepIn(field);
    const isShown = txns.areLists ? txns.placeIn(read, write) >= 0 : sources.accepts(read, write);
    demand(isShown, `${theRead} does not show that write of T${write.txn.name}`);
    if (!txns.areLists) demandNoSource(sources, read);
    return write;
  };

  switch (type) {
    case "garbage-read":
      verifyGarbage(txns, sources, read, witness.value);
      break;
    case "G1a":
      demand(shownWrite().txn.outcome === FAIL, "the writer did not fail");
      break;
    case "G1b": {
      const write = shownWrite();
      demand(!txns.areLists || txns.shownBy(read).at(-1) === txns.valueOf(write), `${theRead} goes on past that write`);
      demand(write.txn !== read.txn && !txns.isFinal(write), "the write is no other transaction's intermediate one");
      break;
    }
    case "future-read": {
      const write = shownWrite();
      demand(write.txn === read.txn && write.index > read.index, "the write is no later step of the reader");
      break;
    }
    case "duplicate-elements": {
      const write = shownWrite();
      const isRepeated = txns.shownBy(read).lastIndexOf(txns.valueOf(write)) > txns.placeIn(read, write);
      demand(isRepeated, `${theRead} shows that element only once`);
      break;
    }
    case "dirty-update": {
      const [write, earlier] = [shownWrite(), shownWrite("earlier")];
      demand(earlier.txn.outcome === FAIL && write.txn.outcome === OK, "it takes a failed append and an ok one");
      const follows = txns.shownBy(read).lastIndexOf(txns.valueOf(write)) > txns.placeIn(read, earlier);
      demand(follows, "the failed append is not the earlier one");
      break;
    }
    case "incompatible-order": {
      demand(txns.areLists, "only lists show an order");
      if (witness.other !== undefined) {
        demand(!txns.agree(read, stepIn("other")), "one of the lists starts with the other");
        break;
      }
      const [write, earlier] = [shownWrite(), stepIn("earlier")];
      demand(earlier.txn === write.txn && earlier.index < write.index, "no transaction appends them in that order");
      const place = txns.placeIn(read, earlier);
      demand(place < 0 || place > txns.placeIn(read, write), `${theRead} shows them in the order appended`);
      break;
    }
    case "lost-update": {
      const other = stepIn("other");
      demand(other.txn !== read.txn, "both reads are of one transaction");
      demand(String(txns.shownBy(read)) === String(txns.shownBy(other)), "the two reads differ");
      const isOneVersion = txns.isPlain || (sources.of(read) !== undefined && sources.of(read) === sources.of(other));
      demand(isOneVersion, "the two reads may be of different writes");
      for (const step of [read, other]) {
        const [first, ...rest] = stepsOnKey(step);
        const updates = first === step && rest.some(({ isRead }) => !isRead);
        demand(updates, `T${step.txn.name} does not begin with that read of the key and then write it`);
      }
      break;
    }
    case "missed-own-write": {
      const write = stepIn("write");
      const latest = stepsOnKey(read).findLast(({ isRead, index }) => !isRead && index < read.index);
      demand(write === latest, "the write is not the reader's own latest one");
      const isShown = txns.areLists ? txns.shownBy(read).at(-1) === txns.valueOf(write) : sources.accepts(read, write);
      demand(!isShown, `${theRead} shows that write`);
      break;
    }
    case "predicate-read-miss":
      demand(read.predicate && !sources.ownWrite(read), "it takes a scan that did not return a row of others");
      demandNoSource(sources, read);
      break;
    case "predicate-mismatch": {
      const { predicate } = read.txn.scans.find(({ index }) => index === read.index) ?? {};
      demand(predicate, `${theRead} is no scan`);
      const fits =
        covers(predicate, txns.values.decode(read.keyAt)) && matches(predicate, txns.values.decode(read.valueAt));
      demand(!fits || stepsOnKey(read).filter(({ index }) => index === read.index).length > 1, "the row matches");
      break;
    }
    case "internal":
      demand(!fitsOwnSteps(txns, read), `${theRead} agrees with the transaction's own earlier steps`);
      break;
    default:
      throw new Refusal(`a read does not show ${brief(type)}`);
  }
  demandOps(
    claim,
    named.map(({ txn }) => txn.name),
  );
}

/** No write that was left to be read, and not the start, gives the read's answer. */
function demandNoSource(sources: Sources, read: TxnStep): void {
  const own = sources.ownWrite(read);
  const [other] = own && sources.accepts(read, own) ? [own] : sources.candidatesSoFar(read);
  demand(
    other === undefined,
    `T${read.txn.name} may have seen ${other ? `a write of T${other.txn.name}` : "the initial state"}`,
  );
}

function verifyGarbage(txns: Transactions, sources: Sources, read: TxnStep, value: unknown): void {
  const places = txns.areLists ? txns.shownAt(read) : [read.valueAt];
  const shown = txns.source.readings.oneOf([
    ...new Set(places.filter((at) => txns.spells(at, value)).map((at) => txns.values.identity(at))),
  ]);
  demand(shown !== undefined, `the read of T${read.txn.name} does not show ${brief(value)}`);
  const write = txns
    .factsOf(read)
    .writes.find((each) => txns.valueOf(each) === shown && !sources.cameLater(read, each));
  demand(!write, `T${write?.txn.name} wrote ${brief(value)}`);
  demand(txns.areLists || !sources.accepts(read, null), `the key started as ${brief(value)}`);
  const { gap, hasRealTime, completion } = txns.source.input.operations;
  const isBeforeGap = gap < 0 || (hasRealTime && completion[read.txn.operation]! < gap);
  demand(isBeforeGap, `a transaction that is missing in the gap may have written ${brief(value)}`);
}

function stepsOnKey({ txn, key }: TxnStep): TxnStep[] {
  return txn.steps.filter((step) => step.key === key);
}

function fitsOwnSteps(txns: Transactions, read: TxnStep): boolean {
  const steps = stepsOnKey(read);
  const before = steps.slice(0, steps.indexOf(read));
  if (!txns.areLists) return before.length === 0 || txns.valueOf(before.at(-1)!) === txns.valueOf(read);
  const previous = before.findLastIndex(({ isRead }) => isRead);
  const appended = before.slice(previous + 1).map((write) => txns.valueOf(write));
  const shown = txns.shownBy(read);
  const start = previous < 0 ? shown.slice(0, shown.length - appended.length) : txns.shownBy(before[previous]!);
  return String(shown) === String([...start, ...appended]);
}

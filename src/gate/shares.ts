/**
 * Whether the work after a change is spread as it was before: over the kinds of call, over the nodes that serve them,
 * and over the outcomes. Totals miss a change that steers round the bug. Each rule pools the runs of a side, and needs
 * enough calls that chance does not break it.
 */

import type { Outcomes } from "../../checkers/engine/report.ts";
import { type Account, isResidue, type Served } from "../contracts/account.ts";
import { oneLine } from "../report/words.ts";
import { effective, sum } from "./work.ts";

type Cell = Pick<Served["calls"][number], "node"> & { readonly kind?: string };

const MIN_CALLS = 30;
const MIN_SHARE_OF_NODE = 1 / 3;
const MAX_GROWTH_OF_UNKNOWNS = 3;
/** One fault may strike when many calls are under way. */
const SPARE_UNKNOWNS = 10;
const MAX_REASONS = 3;

export function shifts(pre: readonly Account[], post: readonly Account[]): string[] {
  if (![...pre, ...post].some(({ served }) => served)) return [];
  if (!pre.every(({ served }) => served)) return ["a run before does not say what each node served"];
  if (!post.every(({ served }) => served)) return ["a run after does not say what each node served"];
  const calls = pre.flatMap(({ served }) => served!.calls);
  const kinds = [...new Set(calls.map(({ kind }) => kind))];
  const nodes = [...new Set(calls.flatMap(({ node }) => node ?? []))];
  const byKind = kinds.map((kind) => ({ kind }));
  const cells: Cell[] = [...byKind, ...nodes.flatMap((node) => [{ node }, ...kinds.map((kind) => ({ kind, node }))])];
  return [
    ...cells.flatMap((cell) => refusing(cell, pre, post) ?? []).slice(0, MAX_REASONS),
    ...kinds.flatMap((kind) => steering(kind, pre, post) ?? []).slice(0, MAX_REASONS),
    ...[...byKind, {}].flatMap((cell) => hiding(cell, pre, post) ?? []).slice(0, 1),
  ];
}

function refusing(cell: Cell, pre: readonly Account[], post: readonly Account[]): string | undefined {
  const [before, after] = [outcomesOf(pre, cell), outcomesOf(post, cell)];
  if (before.ok < MIN_CALLS || tried(after) < MIN_CALLS) return undefined;
  const [was, is] = [before.ok / tried(before), after.ok / tried(after)];
  if (is >= was / 2 && (is >= 1 / 2 || is >= (2 / 3) * was)) return undefined;
  return `${percent(is)} of ${nameOf(cell)} were acknowledged after the change, and ${percent(was)} before`;
}

/** Nodes are matched by how much they serve, since which of them leads may be chance. */
function steering(kind: string, pre: readonly Account[], post: readonly Account[]): string | undefined {
  const ranked = (runs: readonly Account[]): number[] => {
    const rows = runs.map(({ served }) =>
      served!.calls
        .filter((cell) => cell.kind === kind && cell.node !== undefined)
        .map(({ ok }) => ok)
        .sort((a, b) => b - a),
    );
    return Array.from({ length: Math.max(...rows.map(({ length }) => length)) }, (_, rank) =>
      sum(rows, (row) => row[rank] ?? 0),
    );
  };
  const [before, after] = [ranked(pre), ranked(post)];
  const [all, allAfter] = [outcomesOf(pre, { kind }).ok, outcomesOf(post, { kind }).ok];
  const isStarved = (ok: number, rank: number): boolean => {
    const due = (ok / all) * allAfter;
    return (
      Math.min(ok, due) >= MIN_CALLS && ok >= all / (4 * before.length) && (after[rank] ?? 0) < MIN_SHARE_OF_NODE * due
    );
  };
  if (!before.some(isStarved)) return undefined;
  const spread = (counts: readonly number[], whole: number): string =>
    before.map((_, rank) => percent((counts[rank] ?? 0) / whole)).join(", ");
  return `the nodes served ${spread(after, allAfter)} of ${nameOf({ kind })} after the change, and ${spread(before, all)} before`;
}

/**
 * An unknown outcome is never wrong. They come with faults and with load, so either may account for more of them. A
 * client that waits on a node that is cut off times out on whichever call comes first, so timeouts count only in all.
 */
function hiding(cell: Cell, pre: readonly Account[], post: readonly Account[]): string | undefined {
  const [before, after] = [outcomesOf(pre, cell), outcomesOf(post, cell)];
  const spared = ({ timeouts }: typeof before): number => (cell.kind === undefined ? 0 : timeouts);
  const was = before.info - spared(before);
  const is = after.info - Math.max(spared(after), mendsResidue(pre, post) ? after.stranded : 0);
  const [faults, faultsAfter] = [sum(pre, effective), sum(post, effective)];
  if (faults === 0 && faultsAfter > 0) return undefined;
  const growth = Math.max(1, tried(after) / Math.max(1, tried(before)), faultsAfter / Math.max(1, faults));
  if (is <= growth * (MAX_GROWTH_OF_UNKNOWNS * was + SPARE_UNKNOWNS)) return undefined;
  return `${after.info} of ${nameOf(cell)} had an unknown outcome after the change, and ${before.info} before; if the fix rightly stops acknowledging them, prove it with --test (docs/gate.md)`;
}

/**
 * A store that lost writes is mended by not acknowledging them under a fault. The same would only dodge a bug in what
 * a node answers while it is cut off or catching up, since no write would then leave the node behind.
 */
function mendsResidue(pre: readonly Account[], post: readonly Account[]): boolean {
  const [before, after] = [pre, post].map((runs) =>
    runs.flatMap(({ diagnoses = [] }) => diagnoses.flatMap((one) => (isResidue(one.traits) ? one.signature : []))),
  );
  return before!.some((signature) => !after!.includes(signature));
}

function outcomesOf(runs: readonly Account[], { kind, node }: Cell): Outcomes & { timeouts: number; stranded: number } {
  const calls = runs
    .flatMap(({ served }) => served!.calls)
    .filter((cell) => (kind ?? cell.kind) === cell.kind && (node ?? cell.node) === cell.node);
  return {
    ok: sum(calls, ({ ok }) => ok),
    fail: sum(calls, ({ fail }) => fail),
    info: sum(calls, ({ info }) => info),
    timeouts: sum(calls, ({ timeouts = 0 }) => timeouts),
    stranded: sum(calls, ({ stranded = 0 }) => stranded),
  };
}

function tried({ ok, fail, info }: Outcomes): number {
  return ok + fail + info;
}

function nameOf({ kind, node }: Cell): string {
  return `the ${kind === undefined ? "" : `${oneLine(kind)} `}calls${node === undefined ? "" : ` on ${oneLine(node)}`}`;
}

function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

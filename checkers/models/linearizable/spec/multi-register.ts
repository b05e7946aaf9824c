/** Named registers, null until written. One `txn` reads and writes several at once: `[["read", "x", 1], …]`. */

import { AlibiError } from "../../../../histories/errors.ts";
import { FAIL, OK, type Value } from "../../../../histories/history.ts";
import { brief, isRecord, toJson } from "../../../../histories/json.ts";
import { mismatchedCompletion } from "../../../../histories/operations.ts";
import { isList } from "../../../../histories/tokens.ts";
import { itemsAt, type Values } from "../../../../histories/values.ts";
import type { CommonOptions } from "../../../engine/options.ts";
import { type Cell, cellAt, cellOf, hashCell, quoteCell, scramble, showCell, spellCell } from "./cells.ts";
import { badArgument, badResult } from "./recorded.ts";
import { type RegisterOp, registerMachine } from "./register.ts";
import { ILLEGAL, type Recorded, type Spec, type View } from "./spec.ts";

interface Register {
  /** Numbered in order of first use, for its place in a `Tree`. */
  readonly id: number;
  readonly name: Cell;
  readonly hash: number;
  readonly initial: Cell;
}

interface Access {
  readonly f: "read" | "write";
  readonly register: Register;
  readonly value: Cell;
}

type Txn = readonly Access[];

/** A persistent array, so that a write does not copy every register. An absent value is the register's initial one. */
interface Tree {
  readonly value: Cell | undefined;
  readonly branches: readonly (Tree | undefined)[];
}

interface Registers {
  readonly tree: Tree | undefined;
  readonly hash: number;
}

const FAN_OUT = 8;
const SHOWN_REGISTERS = 20;
const STEP_NAMES = new Map<string, Access["f"]>([
  ["read", "read"],
  ["r", "read"],
  ["write", "write"],
  ["w", "write"],
]);

export function multiRegister({ initial = {} }: CommonOptions): Spec<Registers, Txn> {
  if (!isRecord(initial)) throw new AlibiError("usage", `--initial must give each register's value, such as '{"x":0}'`);
  const registers = new Map<Cell, Register>();
  const registerNamed = (name: Cell): Register => {
    if (!registers.has(name)) {
      const value = Object.hasOwn(initial, labelOf(name)) ? cellOf(initial[labelOf(name)]!) : null;
      registers.set(name, { id: registers.size, name, hash: scramble(hashCell(name)), initial: value });
    }
    return registers.get(name)!;
  };
  return {
    initial: { tree: undefined, hash: 0 },
    parse: (recorded) => parse(recorded, registerNamed),
    step(state, txn) {
      const { after, wrong } = run(state, txn);
      return wrong ? ILLEGAL : after;
    },
    hash: (state) => state.hash,
    equal: (a, b) => sameTree(a.tree, b.tree),
    observes: (txn) => txn.some(({ f }) => f === "read"),
    isReadOnly: (txn) => txn.every(({ f }) => f === "read"),
    identify: (txn) => txn.map(({ f, register, value }) => `${f} ${register.id} ${spellCell(value)}`).join(),
    describe: (txn) =>
      `txn ${brief(txn.map(({ f, register, value }) => [f, showCell(register.name), showCell(value)]))}`,
    show(state) {
      // Which registers have been met depends on how keys were shared out, so only the changed ones are listed.
      const changed = [...registers.values()].filter((register) => valueIn(state, register) !== register.initial);
      const entries = changed.map((one): [string, Value] => [labelOf(one.name), showCell(valueIn(state, one))]);
      const all = Object.entries({ ...initial, ...Object.fromEntries(entries) });
      return Object.fromEntries(all.sort(([a], [b]) => (a < b ? -1 : 1)).slice(0, SHOWN_REGISTERS));
    },
    whyIllegal(state, txn) {
      const { after, wrong } = run(state, txn);
      if (!wrong) return "it leads nowhere";
      const { register, value } = wrong;
      return `${quoteCell(register.name)} is ${quoteCell(valueIn(after, register))}, but was read as ${quoteCell(value)}`;
    },
    views: (txn, states) => [...new Set(states.flatMap((state) => run(state, txn).wrong?.register ?? []))].map(viewOf),
  };
}

function parse(recorded: Recorded, registerNamed: (name: Cell) => Register): Txn | undefined {
  const { values, outcome } = recorded;
  const wanted = 'a list of ["read" or "write", register, value]';
  const asked = accessesAt(values, recorded.argumentAt, registerNamed);
  if (!asked) throw badArgument(recorded, wanted);
  if (outcome !== OK) {
    const writes = asked.filter(({ f }) => f === "write");
    return outcome === FAIL || writes.length === 0 ? undefined : writes;
  }
  const answered = accessesAt(values, recorded.resultAt, registerNamed);
  if (!answered) throw badResult(recorded, wanted);
  const fits = ({ f, register, value }: Access, i: number): boolean =>
    f === asked[i]!.f && register === asked[i]!.register && (f === "read" || value === asked[i]!.value);
  if (answered.length === asked.length && answered.every(fits)) return answered;
  const how = `the steps were ${brief(values.decode(recorded.argumentAt))} and are now ${brief(values.decode(recorded.resultAt))}`;
  throw mismatchedCompletion(values.history, recorded.call, recorded.completion, how);
}

function accessesAt(values: Values, at: number, registerNamed: (name: Cell) => Register): Access[] | undefined {
  const { tape } = values.history;
  if (!isList(tape[at]!)) return undefined;
  const accesses: Access[] = [];
  for (const step of itemsAt(tape, at)) {
    const [nameAt = 0, registerAt, valueAt, extra] = isList(tape[step]!) ? itemsAt(tape, step) : [];
    const f = STEP_NAMES.get(values.name(tape[nameAt]!));
    if (!f || !registerAt || extra || (f === "write" && !valueAt)) return undefined;
    accesses.push({ f, register: registerNamed(cellAt(values, registerAt)), value: cellAt(values, valueAt ?? 0) });
  }
  return accesses;
}

/** Stops at the first read that is wrong. */
function run(state: Registers, txn: Txn): { readonly after: Registers; readonly wrong?: Access } {
  let after = state;
  for (const access of txn) {
    const { f, register, value } = access;
    const held = valueIn(after, register);
    if (held === value) continue;
    if (f === "read") return { after, wrong: access };
    const hash = after.hash ^ scramble(register.hash + hashCell(held)) ^ scramble(register.hash + hashCell(value));
    after = { tree: withValue(after.tree, register.id, value === register.initial ? undefined : value), hash };
  }
  return { after };
}

function viewOf(register: Register): View<Txn, Cell, RegisterOp> {
  return {
    name: `register ${quoteCell(register.name)}`,
    machine: registerMachine(register.initial),
    project(txn) {
      const own = txn.filter((access) => access.register === register);
      if (own.length === 0) return undefined;
      const { f, value } = own[0]!;
      const leaves = own.findLast((access) => access.f === "write") ?? own[0]!;
      return { f, needs: f === "read" ? value : undefined, leaves: leaves.value };
    },
  };
}

function valueIn({ tree }: Registers, { id, initial }: Register): Cell {
  let node = tree;
  for (let rest = id; node && rest > 0; rest = Math.floor((rest - 1) / FAN_OUT))
    node = node.branches[(rest - 1) % FAN_OUT];
  return node?.value === undefined ? initial : node.value;
}

function withValue(tree: Tree | undefined, id: number, value: Cell | undefined): Tree {
  if (id === 0) return { value, branches: tree?.branches ?? [] };
  const branches = [...(tree?.branches ?? [])];
  const place = (id - 1) % FAN_OUT;
  branches[place] = withValue(branches[place], Math.floor((id - 1) / FAN_OUT), value);
  return { value: tree?.value, branches };
}

function sameTree(a: Tree | undefined, b: Tree | undefined): boolean {
  if (a === b) return true;
  if (a?.value !== b?.value) return false;
  for (let place = 0; place < FAN_OUT; place++) if (!sameTree(a?.branches[place], b?.branches[place])) return false;
  return true;
}

/** The register's name as a key of a JSON object. */
function labelOf(name: Cell): string {
  const value = showCell(name);
  return typeof value === "string" ? value : toJson(value);
}

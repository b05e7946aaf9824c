/** Names and explains the finding that no execution exists. */

import { brief } from "../../../../histories/json.ts";
import type { Anomaly } from "../../../engine/report.ts";
import { CYCLE_KINDS, DATA_ORDER, ORDERS, type Order, SESSION_ORDER, typeName } from "../spec/anomaly-types.ts";
import { type Family, PER_KEY } from "../spec/levels.ts";
import type { Case, CasesWitness, Split as SplitData, Supposition } from "../spec/witness.ts";
import {
  type Argument,
  argue,
  partsOf,
  type Question,
  type SourceQuestion,
  type Split,
  type Terms,
} from "./arguments.ts";
import { type Cycle, type CycleKind, kindOf, missesRow, orderOf, shapeOf } from "./cycle.ts";
import type { Note } from "./effects.ts";
import { describeCycle, meaningOf, narrate } from "./explain-cycles.ts";
import { orderData } from "./explain-refutations.ts";
import type { Observations } from "./observations.ts";
import { transactionName } from "./transactions.ts";
import { Words } from "./words.ts";

const MAX_LINES = 200;
const MAX_STEPS = 500_000_000;
/** For each try at an argument that breaks a weaker level, and so earns a graver name. */
const MAX_STEPS_FOR_GRAVER = 3_000_000;

const PSI = "parallel-snapshot-isolation";
/** The weaker families to try first. */
const GRAVER: Partial<Record<Family, readonly Family[]>> = {
  "causal-cerone": ["read-atomic"],
  prefix: ["read-atomic", "causal-cerone"],
  "snapshot-isolation": [PSI],
  serializable: [PSI, "snapshot-isolation", "repeatable-read"],
};
/** The families whose cycles are not one of Adya's kinds. */
const OWN_NAMES: Partial<Record<Family, string>> = {
  "read-atomic": "fractured-read",
  "causal-cerone": "causality-violation",
  prefix: "long-fork",
  [PER_KEY]: "per-key-cycle",
};

export function explainCore(
  seen: Observations,
  notes: readonly Note[],
  family: Family,
  order: Order,
): Anomaly | undefined {
  const [plain, most] = family === PER_KEY ? (["serializable", DATA_ORDER] as const) : [family, order];
  const families = new Set<Family>(["read-committed", ...(GRAVER[plain] ?? []), plain]);
  const tries = ORDERS.slice(0, most + 1).flatMap((order) => [...families].map((family) => ({ family, order })));
  if (family === PER_KEY) tries.push({ family, order });
  for (const one of tries) {
    const terms = { ...one, maxSteps: one === tries.at(-1) ? MAX_STEPS : MAX_STEPS_FOR_GRAVER };
    const argument = argue(seen, notes, terms);
    if (argument) return describeArgument(seen, argument, terms);
  }
  return undefined;
}

/** Only one of the cycles is sure to be real, so the mildest of them gives the name. */
function describeArgument(seen: Observations, argument: Argument, terms: Terms): Anomaly {
  const parts = partsOf(argument);
  const cycles = parts.filter((part): part is Cycle => !("endings" in part));
  const questions = parts.flatMap((part) => ("endings" in part && "read" in part.question ? [part.question] : []));
  const stale = questions.filter(({ overwritten }) => overwritten > 0);
  // A version that was left out as overwritten stands for a cycle with one rw.
  const kinds: CycleKind[] = [stale.length > 0 ? "G-single-item" : "G1c", ...cycles.map(kindOf)];
  const kind = CYCLE_KINDS.findLast((each) => kinds.includes(each))!;
  const isPhantom = cycles.some((cycle) => cycle.some(missesRow)) || stale.some(({ read }) => seen.scanOf(read));
  const order = questions.some(({ later, overwritten }) => later + overwritten > 0)
    ? terms.order
    : orderOf(cycles.flat());
  const own = terms.family === PER_KEY ? order > DATA_ORDER : kind !== "G1c";
  const base = (own && OWN_NAMES[terms.family]) || (isPhantom ? kind.replace("-item", "") : kind);
  const type = typeName(base, order);
  if (!("endings" in argument)) return { type, ...describeCycle(seen.versions, argument) };

  const words = new Words(seen.txns);
  const shapes = new Set(cycles.filter((cycle) => kindOf(cycle) === kind).map((cycle) => shapeOf(seen.txns, cycle)));
  const shape = shapes.has("phantom") ? "phantom" : shapes.size === 1 ? [...shapes][0] : undefined;
  const { lines, splits } = new Teller(seen, words, terms.order).tell(argument);
  if (lines.length > MAX_LINES) lines.splice(MAX_LINES, Infinity, "… the JSON report has the rest of the argument.");
  const explanation = words.explanation([
    ...lines,
    "Every case makes a transaction come before itself.",
    meaningOf(kind, shape),
  ]);
  const witness: CasesWitness = { kind: "cases", ...(shape && { shape }), splits };
  return { type, key: splits[0]!.key, ops: words.ops, explanation, witness };
}

class Teller {
  private readonly seen: Observations;
  private readonly words: Words;
  private readonly order: Order;

  constructor(seen: Observations, words: Words, order: Order) {
    this.seen = seen;
    this.words = words;
    this.order = order;
  }

  /** Where only one case needs further splits, they follow it rather than nest in it. */
  tell(first: Split): { lines: string[]; splits: SplitData[] } {
    const lines: string[] = [];
    const splits: SplitData[] = [];
    for (let split: Split | undefined = first; split; ) {
      const { question, endings }: Split = split;
      const further: Split[] = endings.filter((ending) => "endings" in ending);
      const next: Split | undefined = further.length === 1 ? further[0] : undefined;
      const { data, asking } = this.ask(question);
      lines.push(...asking);
      let conclusion: string | undefined;
      const cases = endings.map((ending, i): Case => {
        const { supposition, text } = this.answer(question, question.answers[i]!);
        if (ending === next) {
          conclusion = `So ${text}.`;
          return supposition;
        }
        const told = "endings" in ending ? this.tell(ending) : narrate(this.seen.versions, this.words, ending);
        if (lines.length < MAX_LINES)
          lines.push(`If ${text}:`, ...told.lines.slice(0, MAX_LINES).map((line) => `  ${line}`));
        return { ...supposition, ...("edges" in told ? { cycle: told.edges } : { splits: told.splits }) };
      });
      if (conclusion) lines.push(conclusion);
      splits.push({ ...data, cases });
      split = next;
    }
    return { lines, splits };
  }

  private ask(question: Question): { data: Omit<SplitData, "cases">; asking: string[] } {
    const { words, seen } = this;
    if ("pair" in question) {
      const [one, other] = question.pair;
      const line = `In ${words.key(one)}, one of ${this.write(one)} and ${this.write(other)} must come first.`;
      return { data: { key: words.keyOf(one) }, asking: [line] };
    }
    if ("deletion" in question) {
      const { deletion } = question;
      const deleter = transactionName(seen.txns, seen.txns.owner[deletion]!);
      const line = `${words.who(deletion)} was never answered, so its delete of ${words.key(deletion)} may have found no row.`;
      return { data: { key: words.keyOf(deletion), deleter }, asking: [line] };
    }
    const { read } = question;
    const scan = seen.scanOf(read);
    const step = scan ? words.stepOn(seen.keyOf(read)) : read;
    const what = scan
      ? `${words.scan(scan)} did not return ${words.key(step)}`
      : `${words.who(read)} read ${words.key(read)} as ${words.value(read)}`;
    const data = { key: words.keyOf(step), ...(scan ? words.scanAt(scan) : { read: words.readAt(read) }) };
    const count = question.answers.length + question.later + question.overwritten;
    return { data, asking: [`${what}, which ${count} versions would explain.${this.leftOut(question)}`] };
  }

  private leftOut({ read, later, overwritten, overwrite }: SourceQuestion): string {
    const reader = this.words.txn(this.seen.txnOf(read));
    const how = this.order === SESSION_ORDER ? " in its session" : "";
    const some = (count: number): string => ` ${count} of them ${count === 1 ? "was" : "were"}`;
    const writer = overwritten > 0 ? this.words.who(overwrite) : "";
    return (
      (later > 0 ? `${some(later)} written only after ${reader} had finished${how}.` : "") +
      (overwritten > 0 ? `${some(overwritten)} overwritten by ${writer} before ${reader} began${how}.` : "")
    );
  }

  private answer(question: Question, answer: number): { supposition: Supposition; text: string } {
    const { words, seen } = this;
    if ("deletion" in question)
      return { supposition: { found: answer === 1 }, text: `it found ${answer ? "a" : "no"} row` };
    if ("pair" in question) {
      const order = orderData(words, [answer, question.pair.find((write) => write !== answer)!]);
      return { supposition: { order }, text: `${this.write(answer)} is first` };
    }
    if (answer >= 0) return { supposition: { source: words.writeAt(answer) }, text: `it saw ${this.write(answer)}` };
    const start = seen.txns.initial.get(seen.keyOf(question.read));
    return {
      supposition: { source: null },
      text: `it saw the key as it started, ${start ? `at ${brief(start.value)}` : "with no row"}`,
    };
  }

  private write(step: number): string {
    return `${this.words.who(step)}'s ${this.words.written(step)}`;
  }
}

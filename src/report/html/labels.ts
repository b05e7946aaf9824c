/** The words in which a page shows an operation and its steps. */

import { placedAt } from "../../../checkers/shrink/op.ts";
import { eventName, INVOKE, OK, type Value } from "../../../histories/history.ts";
import { brief, toJson } from "../../../histories/json.ts";
import { resultOf } from "../../../histories/operations.ts";
import { ABSENT, isList, isScalar, NULL } from "../../../histories/tokens.ts";
import { itemsAt } from "../../../histories/values.ts";
import { clipped } from "../words.ts";
import type { Scene } from "./scene.ts";

interface StepLabel {
  readonly text: string;
  /** As `brief` quotes it, where the step is a read or a write of a key. */
  readonly key?: string;
  readonly isWrite: boolean;
}

const OUTCOMES = ["", "ok", "failed", "outcome unknown"];
const READS = new Set(["r", "read", "get", "dequeue"]);
const MAX_ITEMS = 6;
const MAX_DEPTH = 3;
const MAX_TEXT = 48;
const MAX_STEPS_IN_A_LINE = 8;

export function clientOf(scene: Scene, operation: number): string {
  const process = scene.history.process[scene.operations.call[operation]!]!;
  return process === ABSENT || process === NULL ? "no process" : `process ${brief(scene.values.scalar(process), 40)}`;
}

/** Its events, outcome, node and error. */
export function factsOf(scene: Scene, operation: number): string {
  const { history, values, operations } = scene;
  const [call, end] = [operations.call[operation]!, operations.completion[operation]!];
  const field = (name: string): string[] => {
    const at = (end >= 0 && values.fieldAt(end, name)) || values.fieldAt(call, name);
    return at === 0 ? [] : [`${name} ${glimpse(scene, at)}`];
  };
  const first = eventName(history, call);
  const events = end > call ? `events ${first} to ${eventName(history, end)}` : `event ${first}`;
  const outcome = end < 0 ? "never completed" : OUTCOMES[operations.outcome[operation]!]!;
  return [clientOf(scene, operation), events, outcome, ...field("node"), ...field("error")].join(", ");
}

/** The events at these positions as they were recorded, a line each. Only one longer than `maxLength` is cut. */
export function eventsText(scene: Scene, events: readonly number[], maxLength: number): string {
  return [...new Set(events)].map((at) => brief(placedAt(scene, at).event, maxLength)).join("\n");
}

/** Where its key is on the tape, or else the keys of its steps. */
export function keysAt(scene: Scene, operation: number): number[] {
  const own = scene.keyAt(operation);
  return own ? [own] : stepsAt(scene, operation).flatMap((step) => itemsAt(scene.history.tape, step)[1] ?? []);
}

/** A key as someone would type it. */
export function keyText(key: Value): string {
  return typeof key === "string" ? key : toJson(key);
}

/** What it did, on one line. */
export function labelOf(scene: Scene, operation: number): string {
  const steps = stepsAt(scene, operation);
  if (steps.length > 0) {
    const shown = steps.slice(0, MAX_STEPS_IN_A_LINE).map((at) => stepAt(scene, at, operation).text);
    return [...shown, ...(steps.length > shown.length ? ["…"] : [])].join("; ");
  }
  const { history, values, operations } = scene;
  const call = operations.call[operation]!;
  const f = clipped(String(values.scalar(history.f[call]!) ?? "operation"), MAX_TEXT);
  const [asked, told] = [scene.valueAt(call), scene.valueAt(resultOf(operations, operation))];
  const wasAsked = history.tape[asked] !== NULL;
  const isRead = READS.has(values.name(history.f[call]!));
  const isAnswer = isRead || (history.type[call] === INVOKE && !wasAsked && history.tape[told] !== NULL);
  if (isAnswer && operations.outcome[operation] === OK) return `${f} → ${glimpse(scene, told)}`;
  return wasAsked ? `${f} ${glimpse(scene, asked)}` : f;
}

/** Where its steps are on the tape. There are none unless its value is a list of lists that each start with a name. */
export function stepsAt(scene: Scene, operation: number): number[] {
  const { tape, f } = scene.history;
  const at = scene.valueAt(resultOf(scene.operations, operation));
  if (!isList(tape[at]!)) return [];
  const items = itemsAt(tape, at);
  const isStep = (item: number): boolean =>
    isList(tape[item]!) && itemsAt(tape, item).length > 0 && scene.values.name(tape[item + 1]!) !== "";
  const isTransaction = ["", "txn", "op"].includes(scene.values.name(f[scene.operations.call[operation]!]!));
  return isTransaction && items.every(isStep) ? items : [];
}

export function stepAt(scene: Scene, at: number, operation: number): StepLabel {
  const [nameAt, ...rest] = itemsAt(scene.history.tape, at);
  const name = scene.values.name(scene.history.tape[nameAt!]!);
  const texts = rest.slice(0, MAX_ITEMS).map((item) => glimpse(scene, item));
  const isKeyed = ["r", "read", "w", "write", "append"].includes(name) && rest.length > 0;
  const own = scene.model?.showStep?.(clipped(name, MAX_TEXT), rest, scene.history.tape, (item) =>
    glimpse(scene, item),
  );
  if (own !== undefined) return { text: own, isWrite: false };
  if (!isKeyed) return { text: [clipped(name, MAX_TEXT), ...texts].join(" "), isWrite: false };
  const [key, value = "null"] = texts;
  const quoted = brief(scene.values.decode(rest[0]!));
  if (READS.has(name)) {
    const answer = scene.operations.outcome[operation] === OK ? ` → ${value}` : "";
    return { text: `read key ${key}${answer}`, key: quoted, isWrite: false };
  }
  return { text: `${name === "append" ? name : "write"} ${value} to key ${key}`, key: quoted, isWrite: true };
}

/** A value of any size in a few words. A long list keeps its end, where the latest elements are. */
function glimpse(scene: Scene, at: number, depth = 0): string {
  const { tape } = scene.history;
  if (isScalar(tape[at]!)) return brief(scene.values.scalar(tape[at]!), MAX_TEXT);
  const items = itemsAt(tape, at);
  const show = (item: number): string => glimpse(scene, item, depth + 1);
  if (isList(tape[at]!)) {
    if (depth === MAX_DEPTH) return "[…]";
    const shown = items.length > MAX_ITEMS ? [show(items[0]!), "…", ...items.slice(-3).map(show)] : items.map(show);
    return clipped(`[${shown.join(", ")}]`, 3 * MAX_TEXT);
  }
  if (depth === MAX_DEPTH || items.length > MAX_ITEMS) return `{${items.length / 2} keys}`;
  const entries = items.flatMap((item, i) => (i % 2 === 0 ? [`${show(item)}: ${show(items[i + 1]!)}`] : []));
  return clipped(`{${entries.join(", ")}}`, 3 * MAX_TEXT);
}

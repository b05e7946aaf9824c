/**
 * The RADOS object model, for the linearizability engine. docs/rados.md is its specification.
 *
 * It assumes that every object starts missing, that reads go to the primary, and that a pool snapshot takes effect
 * between its invocation and its ok. It can miss a wrong version where a write reported none: it then keeps only the
 * least that it can be, does not narrow that by a failed `assert-version`, and keeps a snapshot's apart from the head's.
 */

import type { Value } from "../../../../histories/history.ts";
import { isRecord, spell } from "../../../../histories/json.ts";
import { everyFrom, get } from "../../../graph/sorted-map.ts";
import type { Spec } from "../../linearizable/spec/spec.ts";
import type { Entries } from "./bytes.ts";
import { textOf } from "./bytes.ts";
import { cellName, quoted } from "./cells.ts";
import { diffOf } from "./diff.ts";
import { explain, legend } from "./explain.ts";
import { type RadosOp, STEP_KINDS } from "./operation.ts";
import { parseOperation } from "./parse.ts";
import { EXACTLY, equalStates, hashState, INITIAL, type RadosState } from "./state.ts";
import { apply } from "./step.ts";
import { mayLeave, raisedVersion, viewsOf } from "./views.ts";
import { variantOf } from "./witness.ts";

const SHOWN_KEYS = 8;
const SHOWN_VALUE_BYTES = 40;
/** A wrong ending hides the rest of the answer, so it weighs as much as this many wrong cells. */
const WRONG_ENDING_CELLS = 1000;

export const radosSpec: Spec<RadosState, RadosOp> = {
  initial: INITIAL,
  step: apply,
  hash: hashState,
  equal: equalStates,
  isReadOnly: (op) => op.ending !== "ok" || (op.f === "op" && !op.writes),
  rank: raisedVersion,
  shortfall(state, op) {
    const { count, remarks, endings, differences } = diffOf(state, op);
    // Any write mends a version, so that tells them apart in no way.
    const cells = differences.filter(({ cell }) => cell.part !== "version");
    return {
      size: count + remarks.length + (endings ? WRONG_ENDING_CELLS : 0),
      isMendedBy: (other) => cells.some(({ cell, observed = true }) => mayLeave(other, cell, observed)),
      isSpoiltBy: (other) => cells.some(({ cell, expected }) => mayLeave(other, cell, expected)),
    };
  },
  parse: parseOperation,
  observes: (op) => op.f === "op" && op.steps.some(({ name }) => STEP_KINDS[name] !== "mutation"),
  appliesToEveryKey: (f) => f === "snap-create" || f === "snap-remove",
  describe(op) {
    const asked = op.f === "op" ? op.steps.map(({ name }) => name).join(" + ") : op.f;
    const snap = op.snap === undefined ? "" : ` ${op.f === "op" ? "in " : ""}${quoted(op.snap)}`;
    const version = op.f === "op" && op.version !== undefined ? ` → version ${op.version}` : "";
    return `${asked}${snap}${op.ending === "ok" ? version : ` → ${op.ending}`}`;
  },
  show({ head }) {
    if (!head.exists) return "missing";
    const header = get(head.header, "");
    return {
      size: head.data.size,
      xattrs: firstEntries(head.xattrs),
      omap: firstEntries(head.omap),
      ...(header !== undefined && { header: textOf(header.slice(0, SHOWN_VALUE_BYTES)) }),
      ...(head.bound === EXACTLY && { version: head.version }),
    };
  },
  // A later outcome may tell a version that is not known yet.
  refines: (claimed, shown) =>
    isRecord(claimed) && isRecord(shown) && spell(claimed) === spell({ version: claimed.version, ...shown }),
  variant: variantOf,
  whyIllegal(state, op) {
    const { endings, differences, remarks } = diffOf(state, op);
    if (endings) return `it would end with ${endings.join(" or ")}`;
    return differences[0] ? `the answer differs in ${cellName(differences[0].cell)}` : remarks.join(" ");
  },
  explain,
  legend,
  views: viewsOf,
};

function firstEntries(entries: Entries): Value[] {
  const pairs: Value[] = [];
  const whole = everyFrom(
    entries,
    "",
    (key, value) =>
      pairs.length < SHOWN_KEYS && pairs.push([textOf(key), textOf(value.slice(0, SHOWN_VALUE_BYTES))]) > 0,
  );
  return whole ? pairs : [...pairs, "…"];
}

/** Jepsen's `unique-ids`: no two acknowledged `generate` operations return the same value. */

import { OK } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { NULL } from "../../../../histories/tokens.ts";
import { IntMap } from "../../../graph/int-map.ts";
import { invariantChecker } from "./invariant.ts";

export const uniqueIds = invariantChecker({
  name: "unique-ids",
  writes: ["generate"],
  reads: ["generate"],
  measures: ["ids"],
  elementsOf: (subject, operation) => (subject.outcome(operation) === OK ? [subject.resultAt(operation)] : []),
  judge(subject, findings) {
    const { history, values } = subject.input;
    const ids = new IntMap();
    const owners: number[] = [];
    for (const operation of subject.acknowledged("generate")) {
      const at = subject.resultAt(operation);
      if (history.tape[at] === NULL) throw subject.malformed(operation, at, "an id");
      const owner = owners[ids.claim(values.identity(at), ids.size)];
      if (owner === undefined) {
        owners.push(operation);
        continue;
      }
      findings.anomaly("duplicate-id", () => {
        const id = values.decode(at);
        const events: [number, number] = [subject.name(owner), subject.name(operation)];
        const lines = [`The id ${brief(id)} was given out at event ${events[0]}, and again at event ${events[1]}.`];
        return { ops: events, lines, witness: { kind: "repeated-id", id, events } };
      });
    }
    findings.count("ids", ids.size);
  },
});

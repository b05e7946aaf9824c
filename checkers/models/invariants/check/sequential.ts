/**
 * The `sequential` test of Jepsen's CockroachDB suite, as elle-cli has it. One client writes the parts of a key in
 * order, and a read asks for them in reverse. So once it finds a part, it must find every one after that.
 */

import { brief } from "../../../../histories/json.ts";
import { NULL } from "../../../../histories/tokens.ts";
import { isPair } from "../../../engine/pairs.ts";
import { invariantChecker } from "./invariant.ts";

export const sequential = invariantChecker({
  name: "sequential",
  writes: ["write"],
  reads: ["read"],
  measures: ["reads", "partialReads"],
  judge(subject, findings) {
    const { history, values } = subject.input;
    const reads = subject.acknowledged("read");
    findings.count("reads", reads.length);
    for (const operation of reads) {
      const at = subject.resultAt(operation);
      if (!isPair(history.tape, at)) throw subject.malformed(operation, at, "[key, [part, …]]");
      const [keyAt, partsAt] = subject.itemsAt(operation, at);
      const parts = subject.itemsAt(operation, partsAt!);
      const found = parts.findIndex((part) => history.tape[part] !== NULL);
      const missing = parts.findLastIndex((part) => history.tape[part] === NULL);
      findings.activity.wrote ||= found >= 0;
      if (found >= 0 && missing >= 0) findings.count("partialReads");
      if (found < 0 || missing < found) continue;
      findings.anomaly("trailing-nil", () => {
        const read = subject.name(operation);
        const lines = [
          `The read of ${brief(values.decode(keyAt!))} at event ${read} returned ${brief(values.decode(partsAt!), 200)}.`,
          `It found ${brief(values.decode(parts[found]!))}, and then missed a part that had been written before that one.`,
        ];
        return { ops: [read], lines, witness: { kind: "missing-part", read, found, missing } };
      });
    }
  },
});

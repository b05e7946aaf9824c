/** Re-checks an anomaly of the comments model from the two or three operations that it names. */

import { FAIL, OK, TYPE_NAMES } from "../../../../histories/history.ts";
import { brief } from "../../../../histories/json.ts";
import { isList } from "../../../../histories/tokens.ts";
import { itemsAt } from "../../../../histories/values.ts";
import { operationName } from "../../../engine/input.ts";
import { unpairedAt } from "../../../engine/pairs.ts";
import { type Claim, demand, demandFacts, demandKind, demandOps, type Source } from "../../../verify/claims.ts";

export function verifyComments(source: Source, claim: Claim): void {
  const { history, values, operations, options } = source.input;
  const { call, completion, outcome, gap, hasRealTime } = operations;
  const { type, witness } = claim;
  demand(hasRealTime, "the history has no real-time order");
  const members = source.membersOfKey(claim.key);
  const valueAt = (event: number): number => unpairedAt(history, event, options.independent);
  const own = (operation: number, f: string): number => {
    const fits = members.includes(operation) && operationName(source.input, operation) === f;
    demand(fits, `event ${source.nameOf(operation)} is no ${f} on that key`);
    return operation;
  };
  const ended = (name: unknown, f: string, how: typeof OK | typeof FAIL): number => {
    const operation = own(source.operationNamed(name), f);
    demand(outcome[operation] === how, `event ${name} is no ${TYPE_NAMES[how]}`);
    demand(
      gap < 0 || completion[operation]! < gap,
      `an operation that is missing in the gap may explain event ${name}`,
    );
    return operation;
  };

  const read = ended(witness.read, "read", OK);
  const at = valueAt(completion[read]!);
  const held = isList(history.tape[at]!) ? itemsAt(history.tape, at) : [];
  const elementOf = (write: number): number => valueAt(call[write]!);
  const holds = (write: number): boolean => held.some((item) => values.equal(item, elementOf(write)));
  /** Each write of the element that began before the read ended. */
  const writesOf = (element: number): number[] =>
    [...members].filter(
      (one) =>
        call[one]! < completion[read]! &&
        operationName(source.input, one) === "write" &&
        values.identity(elementOf(one)) === element,
    );

  if (type === "unexpected-element") {
    demandKind(claim, "unwritten-element");
    const element = source.meant(witness.element, held);
    demand(element !== undefined, `event ${witness.read} does not hold ${brief(witness.element)}`);
    const failed = witness.failed === undefined ? [] : [ended(witness.failed, "write", FAIL)];
    demand(String(writesOf(element)) === String(failed), "a write that did not fail may have put it there");
    demandOps(
      claim,
      [read, ...failed].map((operation) => source.nameOf(operation)),
    );
    return;
  }
  demand(type === "causal-reverse", `${brief(type)} is no anomaly of the comments model`);
  demandKind(claim, "reversed-writes");
  const [earlier, later] = [
    ended(witness.acknowledged, "write", OK),
    own(source.operationInvokedAt(witness.invoked), "write"),
  ];
  demandFacts(witness, { missing: values.decode(elementOf(earlier)), seen: values.decode(elementOf(later)) });
  demand(completion[earlier]! < call[later]!, "the one write had not been acknowledged when the other began");
  demand(holds(later) && !holds(earlier), `event ${witness.read} does not hold the later write without the earlier`);
  demand(
    String(writesOf(values.identity(elementOf(later)))) === String(later),
    "the read may have seen another write of it",
  );
  demandOps(claim, [source.nameOf(earlier), source.invocationOf(later), source.nameOf(read)]);
}

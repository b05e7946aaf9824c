/** Re-checks that an anomaly's operations break its level on their own. Whatever else the history has cannot mend that. */

import { nanosBetween } from "../../../../histories/history.ts";
import { brief, spell } from "../../../../histories/json.ts";
import { keyAtOf, keyValue } from "../../../engine/keys.ts";
import {
  type Claim,
  Doubt,
  demand,
  demandKind,
  demandOps,
  type Fields,
  fieldsOf,
  listOf,
  type Source,
} from "../../../verify/claims.ts";
import { askedLevels, forbids, LEVELS, NAMED_LEVELS, STALENESS, violationOf } from "../spec/levels.ts";
import { boundOf } from "../spec/options.ts";
import { type Reading, readTrace, WRITE } from "../spec/trace.ts";
import { type Access, breaks } from "./definitions.ts";

const MAX_ACCESSES = 400;
/** What a step of the search costs of `--max-steps`. */
const STEP_COST = 8;

export function sessionVerifier(source: Source): (claim: Claim, levels: Fields) => void {
  const { values, operations, options } = source.input;
  let reading: Reading | undefined;
  return (claim, levels) => {
    const { type } = claim;
    demand(
      askedLevels(options).some((level) => forbids(level, type)),
      `none of its levels forbids ${brief(type)}`,
    );
    for (const level of LEVELS) {
      demand(
        !forbids(level, type) || (levels[level] ?? "invalid") === "invalid",
        `it breaks ${level}, which is given as ${brief(levels[level])}`,
      );
    }
    const members = claim.ops.map((name) => source.operationNamed(name));
    const keys = members.map((operation) => spell(keyValue(values, keyAtOf(values, operations, operation, options))));
    demand(
      claim.key === undefined || keys.every((key) => key === spell(claim.key)),
      `not all its operations are on key ${brief(claim.key)}`,
    );
    reading ??= readTrace(source.input);
    if (NAMED_LEVELS.some((level) => violationOf(level) === type)) verifyCore(source, reading, claim, members);
    else verifyStray(source, reading, claim);
  };
}

function verifyStray(source: Source, { strays }: Reading, claim: Claim): void {
  demandKind(claim, "stray-read");
  const { read, write } = claim.witness;
  const operation = source.operationNamed(read);
  const stray = strays.find((each) => each.read === operation);
  demand(stray?.type === claim.type, `event ${read} is no ${claim.type}`);
  demand(
    write === (stray.write < 0 ? undefined : source.nameOf(stray.write)),
    `event ${brief(write)} is not the write of its value`,
  );
  demandOps(
    claim,
    [stray.read, stray.write].flatMap((each) => (each < 0 ? [] : source.nameOf(each))),
  );
}

function verifyCore(source: Source, { trace }: Reading, claim: Claim, members: readonly number[]): void {
  demandKind(claim, "session-core");
  const { history, operations, options } = source.input;
  const level = NAMED_LEVELS.find((each) => violationOf(each) === claim.type)!;
  if (members.length > MAX_ACCESSES) throw new Doubt(`it names more than ${MAX_ACCESSES} operations`);
  const sorted = [...new Set(members)].sort((a, b) => a - b);
  const numbers = sorted.map((operation) => trace.operation.indexOf(operation));
  const timeOf = (event: number): number => {
    const time = level === STALENESS ? nanosBetween(history, operations.call[sorted[0]!]!, event) : 0;
    demand(!Number.isNaN(time) && (level !== STALENESS || operations.hasRealTime), "an operation of it lacks a time");
    return time;
  };
  const accesses = numbers.map((number, place): Access => {
    demand(number >= 0, `event ${source.nameOf(sorted[place]!)} is no write that happened, or read of one write`);
    const [isRead, end] = [trace.source[number] !== WRITE, trace.end[number]!];
    const start = timeOf(operations.call[sorted[place]!]!) - (isRead ? boundOf(options) : 0);
    return {
      key: trace.key[number]!,
      session: trace.session[number]!,
      isRead,
      isCertain: end >= 0,
      source: undefined,
      place,
      start,
      end: end < 0 ? Infinity : timeOf(end),
    };
  });
  for (const [place, number] of numbers.entries()) {
    if (trace.source[number]! < 0) continue;
    accesses[place]!.source = accesses[numbers.indexOf(trace.source[number]!)];
    demand(accesses[place]!.source, `it leaves out the write that event ${source.nameOf(sorted[place]!)} read`);
  }
  demandCycle(listOf(claim.witness.cycle, "a cycle"), (name) => {
    const access = accesses[sorted.indexOf(source.operationNamed(name))];
    demand(access, `its ops leave out event ${name}`);
    return access;
  });
  let steps = 0;
  const spend = (): void => {
    steps += STEP_COST;
    if (steps > source.maxSteps) throw source.spent("before it had tried every order");
  };
  demand(breaks(level, accesses, spend), `its operations do not break ${level}`);
}

/** The cycle only illustrates, so this tests no more than that it is one, and that each link joins what it says. */
function demandCycle(listed: readonly unknown[], accessOf: (name: unknown) => Access): void {
  const links = listed.map((link) => fieldsOf(link, "a link"));
  for (const [i, link] of links.entries()) {
    const [from, to] = [accessOf(link.from), accessOf(link.to)];
    demand(link.to === links[(i + 1) % links.length]!.from, "its cycle is broken");
    const isRival = from.key === to.key && !to.isRead;
    const holds =
      (link.why === "session" && from.session === to.session && from.place < to.place && from.isCertain) ||
      (link.why === "read" && to.source === from) ||
      (link.why === "missed" && isRival && from.isRead && from.source !== to) ||
      (link.why === "overwritten" && isRival && !from.isRead && accessOf(link.by).source === to);
    demand(holds, `nothing puts event ${link.from} before event ${link.to} as ${brief(link.why)}`);
  }
}

/**
 * Whether the test after a change is as hard as the test before. A field may differ only where a rule here says that
 * it may, so a field that scenarios gain later is held equal from the start.
 */

import { isDeepStrictEqual } from "node:util";
import type { CheckOptions } from "../../checkers/options.ts";
import { modelNamed } from "../../checkers/registry.ts";
import { brief } from "../../histories/json.ts";
import type { Commands, Plan } from "../contracts/scenario.ts";

type Rule = (before: never, after: never) => boolean;
type Rules = Readonly<Record<string, Rule>>;

const free = (): boolean => true;
const noLess = (before: number, after: number): boolean => after >= before;
const keepsAll = (before: readonly unknown[] = [], after: readonly unknown[] = []): boolean =>
  before.every((item) => after.some((other) => isDeepStrictEqual(item, other)));

const isGivenAlike = (before: unknown, after: unknown): boolean => typeof before === typeof after;

/** Of a subject's commands, those that belong to the test. Their digests compare them, as they do a module. */
export const TEST_COMMANDS = ["client", "ready", "leader", "setup"] as const;

const SUBJECT: Rules = {
  // These are the change.
  program: free,
  settings: free,
  upgrade: isGivenAlike,
  module: isGivenAlike,
  commands: (before?: Commands, after?: Commands) =>
    before?.name === after?.name && TEST_COMMANDS.every((name) => isGivenAlike(before?.[name], after?.[name])),
  nodes: (before: Plan["subject"]["nodes"], after: Plan["subject"]["nodes"]) =>
    isDeepStrictEqual(...([before, after].map((nodes) => nodes.map(({ zone }) => zone)) as [unknown, unknown])),
};
const WORKLOAD: Rules = { clients: noLess, rate: noLess };
const FAULTS: Rules = { recovery: (before: number, after: number) => after <= before };
const WHOLE: Rules = {
  ...Object.fromEntries(["name", "description", "minFreeDisk"].map((name) => [name, free])),
  ...Object.fromEntries(["subject", "workload", "faults", "check"].map((part) => [part, free])),
  tripwires: keepsAll,
  duration: noLess,
};

export function weakenings(pre: Plan, post: Plan): string[] {
  const claimOf = ({ check, workload }: Plan): CheckOptions => ({ ...check, model: workload.model });
  // The types share the run's cycles, so more of them would thin out the old ones, unless the run grows as much.
  const types = (before: readonly string[], after: readonly string[]): boolean => {
    const count = (list: readonly string[], type: string): number => list.filter((one) => one === type).length;
    const [short, long] = [pre.duration, Math.max(pre.duration, post.duration)];
    return before.every(
      (type) =>
        after.includes(type) && count(after, type) * before.length * long >= count(before, type) * after.length * short,
    );
  };
  return [
    ...(pre.workload.model === post.workload.model ? weakenedClaims(claimOf(pre), claimOf(post)) : []),
    ...differences("subject.", pre.subject, post.subject, SUBJECT),
    ...differences("workload.", pre.workload, post.workload, WORKLOAD),
    ...differences("faults.", pre.faults, post.faults, { ...FAULTS, types }),
    ...differences("", pre, post, WHOLE),
  ];
}

export function weakenedClaims(pre: CheckOptions, post: CheckOptions): string[] {
  const consistencyModels = (before?: readonly string[], after?: readonly string[]): boolean =>
    pre.model !== post.model || modelNamed(pre.model!).levels.implies(after, before);
  // A smaller budget can only make a run `unknown`, which does not pass.
  const rules = { consistencyModels, anomalies: keepsAll, allLevels: free, maxSteps: free, expect: free };
  return differences("check.", pre, post, rules);
}

function differences(prefix: string, before: object, after: object, rules: Rules): string[] {
  const names = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...names].flatMap((name) => {
    const [was, is] = [before, after].map((part) => part[name as never]) as [never, never];
    const holds = Object.hasOwn(rules, name) ? rules[name]! : isDeepStrictEqual;
    return holds(was, is) ? [] : `${prefix}${name} was ${spelt(was)} and is ${spelt(is)}`;
  });
}

function spelt(value: unknown): string {
  if (value === undefined) return "not given";
  const sources = (_name: string, part: unknown): unknown => (part instanceof RegExp ? part.source : part);
  return brief(JSON.parse(JSON.stringify(value, sources)));
}

/** What differs between two sides. */

import { isDeepStrictEqual } from "node:util";
import type { Account, Digests } from "../contracts/account.ts";
import type { Commands, Scenario } from "../contracts/scenario.ts";
import type { GateChange, Sides } from "./result.ts";

/** Of the parts that both have. Two scenarios need not have the same fault commands. */
export function changedParts(before: Digests = {}, after: Digests = {}): string[] {
  return Object.keys(before).filter((part) => Object.hasOwn(after, part) && after[part] !== before[part]);
}

export function isAnotherBuild(before: Account, after: Account): boolean {
  const { programs, settings } = changeOf(
    { pre: before.scenario, post: after.scenario },
    { pre: [before], post: [after] },
  );
  return programs.post.length + settings.length > 0;
}

export function changeOf(scenarios: Sides<Scenario>, runs: Sides<readonly Account[]>): Omit<GateChange, "test"> {
  const programsOf = (accounts: readonly Account[]): GateChange["programs"]["pre"] => {
    const all = accounts.flatMap(({ programs = {} }) => Object.entries(programs));
    return [...new Map(all.map(([path, sha256]) => [sha256, { path, sha256 }])).values()];
  };
  const [before, after] = [programsOf(runs.pre), programsOf(runs.post)];
  const only = (own: typeof before, others: typeof before): typeof before =>
    own.filter(({ sha256 }) => !others.some((other) => other.sha256 === sha256));
  const [was, is] = [settingsOf(scenarios.pre), settingsOf(scenarios.post)];
  return {
    programs: { pre: only(before, after), post: only(after, before) },
    settings: [...new Set([...was.keys(), ...is.keys()])]
      .map((name) => ({ name, pre: was.get(name), post: is.get(name) }))
      .filter(({ pre, post }) => !isDeepStrictEqual(pre, post)),
  };
}

function settingsOf({ subject }: Scenario): Map<string, unknown> {
  const { settings = {}, commands: { init, start } = {} as Partial<Commands>, nodes } = Object(subject);
  const starts = Array.isArray(nodes) ? nodes.map((node, at) => [`nodes.${at}.start`, node?.start] as const) : [];
  return new Map([...Object.entries(settings), ["commands.init", init], ["commands.start", start], ...starts]);
}

/** How findings are told apart, in words. */

import type { Onset, Traits } from "../contracts/account.ts";
import type { Regrouping } from "../contracts/findings.ts";
import { counted, oneLine, timeText } from "./words.ts";

/** Such as "lasting damage, healthy node", or "" if there is nothing to tell. */
export function traitsText({ damage, state, node, fault, scenario }: Traits = {}): string {
  const parts = [
    damage && `${damage} damage`,
    state && `${state} node`,
    node && `on ${oneLine(node)}`,
    fault && `after ${oneLine(fault)}`,
    scenario && `in the scenario ${oneLine(scenario)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

export function regroupingText({ into, trait, value }: Regrouping): string {
  return into === undefined ? `split off ${trait}=${oneLine(value)}` : `merge into ${into}`;
}

export function onsetText({ durationMs, faults }: Onset): string {
  return `${timeText(1e6 * durationMs)} and ${counted(faults, "fault")}`;
}

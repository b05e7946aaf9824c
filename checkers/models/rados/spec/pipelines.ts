/** The writes that one client has in flight on one object must be applied, and acknowledged, in the order sent. */

import { mix } from "../../../graph/hash.ts";
import { get, leaf, merge } from "../../../graph/sorted-map.ts";
import { quoted } from "./cells.ts";
import type { Turn } from "./operation.ts";
import type { RadosState } from "./state.ts";

/** Why the write cannot be its pipeline's next, as a sentence. */
export function outOfTurn({ pipelines }: RadosState, { client, sent, acked }: Turn): string | undefined {
  const last = get(pipelines, client);
  if (!last || (sent > last.sent && acked > last.acked)) return undefined;
  const fault = sent > last.sent ? "acknowledged before" : "applied after";
  return `Write ${sent} of the pipeline ${quoted(client)} was ${fault} its write ${last.sent}.`;
}

export function withTurn(state: RadosState, turn: Turn): RadosState {
  return { ...state, pipelines: merge(state.pipelines, leaf(turn.client, turn, mix(turn.sent | 0, turn.acked | 0))) };
}

/** What the parts of a running campaign share. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Booking } from "../../chaos/cluster/booking.ts";
import type { AgentCall } from "../jobs/command.ts";
import type { Campaign } from "./file.ts";
import type { Ledger } from "./ledger.ts";
import type { ServiceContext } from "./service.ts";

export interface Context extends ServiceContext {
  readonly campaign: Campaign;
  readonly out: string;
  readonly ledger: Ledger;
  readonly booking: Booking;
  readonly signal: AbortSignal;
  readonly log: (line: string) => void;
}

/** Its folder is new, so that an attempt which a kill cut off keeps its output. */
export function agentCall(context: Context, task: "fix" | "repair", trial: number): Omit<AgentCall, "brief"> {
  const { campaign, out, service, agentTokens } = context;
  const { command, timeout } = campaign.agent!;
  const folderOf = (ordinal: number): string => join(out, "agent", `trial-${trial}-${task}-${ordinal}`);
  let ordinal = 1;
  while (existsSync(folderOf(ordinal))) ordinal++;
  const env = { ALIBI_SERVER: service.url, ALIBI_TOKEN: agentTokens[task], ALIBI_TASK: task };
  return { command, cwd: campaign.folder, timeoutMs: timeout, folder: folderOf(ordinal), env };
}

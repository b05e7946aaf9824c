/** The service that a campaign reports to, and the tokens with which it and its agent reach it. */

import { join } from "node:path";
import { AlibiError } from "../../../histories/errors.ts";
import { accessTo } from "../../client/access.ts";
import { FindingsClient } from "../../client/findings.ts";
import { finalAnswer } from "../../client/runs.ts";
import { type Service, usingService } from "../../client/service.ts";
import type { RunSummary } from "../../contracts/status.ts";
import { newGrant } from "../grants.ts";

export interface ServiceContext {
  readonly service: Service;
  readonly findings: FindingsClient;
  readonly isOwn: boolean;
  readonly token: string | undefined;
  /** An agent that fixes may record runs, to try its fix. One that repairs may not add to the history that judges it. */
  readonly agentTokens: { readonly fix?: string; readonly repair?: string };
}

export interface ServiceSettings {
  readonly server: string | undefined;
  readonly out: string;
  readonly hasAgent: boolean;
}

export async function withServiceContext<Result>(
  settings: ServiceSettings,
  work: (context: ServiceContext) => Promise<Result>,
): Promise<Result> {
  const { server, out, hasAgent } = settings;
  const at = (url: string, token: string | undefined, agentTokens: ServiceContext["agentTokens"]): Promise<Result> =>
    usingService(url, token, (service) =>
      work({ service, findings: new FindingsClient(service), isOwn: server === undefined, token, agentTokens }),
    );
  if (server !== undefined) {
    const token = process.env.ALIBI_AGENT_TOKEN || undefined;
    if (hasAgent) await vetAgentToken(server, token);
    return at(server, process.env.ALIBI_TOKEN, { fix: token, repair: token });
  }
  const own = newGrant("campaign", "record", "agent");
  const [fixer, repairer] = [newGrant("agent", "record", "agent"), newGrant("agent", "agent")];
  const { startService } = await import("../../server/http/service.ts");
  const grants = hasAgent ? [own, fixer, repairer] : undefined;
  // A run has a disk floor of its own, and ends more gracefully at it.
  const { url, close } = await startService({ port: 0, folder: join(out, "store"), grants, minFreeBytes: 0 });
  return at(url, own.token, { fix: fixer.token, repair: repairer.token }).finally(close);
}

/** Seals the runs that a kill cut off. Left open, each would stall, and be filed as a finding against the subject. */
export async function sealLeftovers({ service, isOwn }: ServiceContext, campaign: string): Promise<void> {
  for (const state of ["open", "stalled"]) {
    const query = new URLSearchParams({ state, ...(!isOwn && { label: `campaign=${campaign}` }) });
    const { runs } = await service.json<{ runs: RunSummary[] }>({ path: `/v1/runs?${query}` });
    for (const { id } of runs) await finalAnswer(service, id, 0);
  }
}

/** The service must know the agent, and must not let it rule. */
async function vetAgentToken(server: string, token: string | undefined): Promise<void> {
  const access = await usingService(server, token, accessTo).catch((error: unknown) => {
    if (!(error instanceof AlibiError) || error.code !== "refused") throw error;
  });
  if (access?.rights.includes("agent") && !access.rights.includes("operator")) return;
  throw new AlibiError(
    "usage",
    "ALIBI_AGENT_TOKEN must hold a token with the rights agent and record, and without operator",
  );
}

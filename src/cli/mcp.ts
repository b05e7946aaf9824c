/** The work of `alibi mcp`. */

import { resolve } from "node:path";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { newGrant } from "../agent/grants.ts";
import { vetTestTerms } from "../agent/jobs/test-gate.ts";
import { Folders } from "../agent/mcp/folders.ts";
import { Jobs } from "../agent/mcp/jobs.ts";
import { buildServer } from "../agent/mcp/server.ts";
import { Policy } from "../agent/policy.ts";
import { DEFAULT_LIMITS } from "../agent/policy-limits.ts";
import { builtInScenarios, loadScenario } from "../chaos/plan/scenarios.ts";
import { withService } from "../chaos/run/own-service.ts";
import { Service } from "../client/service.ts";
import { planOf } from "../contracts/scenario.ts";
import { type TestFlags, testTermsOf } from "./test-flags.ts";

export interface McpFlags extends TestFlags {
  readonly server?: string;
  readonly scenario?: readonly string[];
  readonly allow?: readonly string[];
  readonly out: string;
  readonly maxDuration?: number;
  readonly maxClients: number;
  readonly maxNodes: number;
  readonly maxRate: number;
}

/** Resolves once the client has gone and all its work has stopped. */
export async function mcp(flags: McpFlags): Promise<void> {
  const {
    maxDuration: duration = DEFAULT_LIMITS.duration,
    maxClients: clients,
    maxNodes: nodes,
    maxRate: rate,
  } = flags;
  const declared =
    flags.scenario?.map((name) => loadScenario(name)) ??
    builtInScenarios().filter((scenario) => planOf(scenario).subject.type === "simulator");
  const policy = new Policy(declared, { duration, clients, nodes, rate });
  const test = testTermsOf(flags);
  if (test) vetTestTerms(test);
  const out = resolve(flags.out);
  const folders = new Folders(flags.allow ?? ["."], out);
  const grant = newGrant("agent", "record", "agent");
  const given = flags.server || undefined;
  const token = given ? process.env.ALIBI_TOKEN : grant.token;

  let leave!: () => void;
  const left = new Promise<void>((resolve) => {
    leave = resolve;
  });
  // The SDK's transport does not notice the end of its input.
  process.stdin.on("end", leave).on("close", leave);
  process.stdout.on("error", leave);
  process.stderr.on("error", () => {});
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, leave);

  const serve = async (url: string): Promise<void> => {
    const [service, jobs] = [new Service(url, token), new Jobs()];
    const server = buildServer({ policy, folders, out, service, token, jobs, test });
    server.server.onclose = leave;
    await server.connect(new StdioServerTransport());
    await left;
    await Promise.all([server.close(), jobs.close()]);
    await service.close();
  };
  await withService(given, serve, [grant]);
  process.stdin.destroy();
}

/** The tools that read the service's runs. */

import { z } from "zod";
import { runStatus } from "../../client/run-status.ts";
import type { RunFinding } from "../../contracts/findings.ts";
import { RUN_STATES } from "../../contracts/runs.ts";
import type { RunSummary } from "../../contracts/status.ts";
import { VERDICTS } from "../../contracts/status.ts";
import { clipped, MAX_LINE_LENGTH, reportView, servicePage, type ToolAnswer } from "../answers.ts";
import { CURSOR, ID, LIMIT, OFFSET, type Toolbox, WAIT, type Workshop } from "./toolbox.ts";

export const MAX_LISTED = 10;

export function addRunTools(tools: Toolbox, { service }: Workshop): void {
  tools.add(
    "list_runs",
    {
      description: "List the service's runs, newest first.",
      input: {
        state: z.enum(RUN_STATES).optional(),
        verdict: z.enum(VERDICTS).optional(),
        label: z.string().max(1000).optional().describe("NAME=VALUE, such as scenario=simulated-omap"),
        limit: LIMIT,
        cursor: CURSOR,
      },
    },
    async ({ limit, ...filter }, signal) => {
      const { items, nextCursor } = await servicePage(limit, async (count) => {
        const query = new URLSearchParams({ ...filter, limit: String(count) });
        const request = { path: `/v1/runs?${query}`, signal } as const;
        const { runs, next } = await service.json<{ runs: RunSummary[]; next?: string }>(request);
        const view = ({ id, state, verdict, events, name, labels }: RunSummary): object => ({
          id,
          state,
          verdict,
          events,
          name,
          labels: clipped(labels, MAX_LINE_LENGTH),
        });
        return { items: runs.map(view), next };
      });
      return { nextCursor, untrusted: { runs: items } };
    },
  );

  tools.add(
    "wait_for_run",
    {
      description: "Get a run's verdict, anomalies and findings. It waits until the run is invalid, stalled or judged.",
      input: { run: ID, offset: OFFSET, limit: LIMIT, wait: WAIT },
    },
    async ({ run, wait, ...paging }, signal): Promise<ToolAnswer> => {
      const status = await runStatus(service, run, { wait, whole: true, timeoutMs: 1000 * (wait + 5), signal });
      const { state, verdict, reason, historyVerdict, events, problem, report } = status;
      const hasReport = report !== undefined && report.verdict !== "error";
      const { untrusted, ...view } = hasReport ? reportView(report, paging) : ({} as ToolAnswer);
      const trouble = clipped(report?.verdict === "error" ? report.error : problem, MAX_LINE_LENGTH);
      return {
        run,
        state,
        events,
        ...view,
        verdict,
        historyVerdict,
        findings: findingsView(status.findings),
        untrusted: { problem: trouble, ...untrusted, ...(reason && { reason: clipped(reason, MAX_LINE_LENGTH) }) },
      };
    },
  );
}

export function findingsView(findings: readonly RunFinding[] = []): object[] {
  return findings.slice(0, MAX_LISTED).map(({ id, signature, state, count }) => ({ id, signature, state, count }));
}

/** The tools that start scenarios and gates, and follow them and the service's runs. */

import { z } from "zod";
import { AlibiError } from "../../../histories/errors.ts";
import { accessTo } from "../../client/access.ts";
import { runStatus } from "../../client/run-status.ts";
import type { RunFinding } from "../../contracts/findings.ts";
import { RUN_STATES } from "../../contracts/runs.ts";
import { planOf, type Scenario } from "../../contracts/scenario.ts";
import type { RunSummary } from "../../contracts/status.ts";
import { clipped, MAX_LINE_LENGTH, pageOf, reportView, servicePage, type ToolAnswer } from "../answers.ts";
import { runJob } from "../jobs/job.ts";
import { CHANGES, PROPOSAL } from "../policy.ts";
import { CURSOR, ID, LIMIT, OFFSET, type Toolbox, WAIT, type Workshop } from "./toolbox.ts";

const MAX_GATE_TRIALS = 100;
const MAX_LISTED = 10;
const SEED = z
  .int()
  .min(0)
  .max(2 ** 48)
  .optional();

export function addRunTools(tools: Toolbox, { policy, out, service, token, jobs }: Workshop): void {
  const where = { out, server: service.url, token };

  /** An agent may have written the module, and it runs in the process that has the token. */
  const requireSafeToken = async (...scenarios: Scenario[]): Promise<void> => {
    if (!scenarios.some((scenario) => planOf(scenario).subject.module !== undefined)) return;
    if (!(await accessTo(service)).rights.includes("operator")) return;
    const cure = "start alibi mcp with a token that has only the rights record and agent";
    throw new AlibiError("refused", `a subject's module is not run with the operator's token; ${cure}`);
  };

  tools.add(
    "list_scenarios",
    {
      description: "List the scenarios that the operator has declared, with their faults, and the limits on changes.",
      input: { offset: OFFSET, limit: LIMIT },
    },
    async (paging) => {
      const { items, ...page } = pageOf(policy.describe(), paging, (scenario) => scenario);
      return { scenarios: items, ...page, limits: policy.describeLimits() };
    },
  );

  tools.add(
    "start_scenario",
    {
      description:
        "Run a declared scenario on a fresh cluster, with any of these fields changed. Its bugs are filed as findings.",
      input: { ...PROPOSAL.shape, seed: SEED, wait: WAIT },
      effect: "faults",
    },
    async ({ seed, wait, ...proposal }, signal) => {
      const order = { scenario: policy.admit(proposal), options: { ...where, seed } };
      await requireSafeToken(order.scenario);
      return jobs.begin(
        "cluster",
        async (control) => {
          const { result } = await runJob("trial", order, control);
          const { run, ending, folder, faults, summary, tripwires } = result;
          const { untrusted, ...report } = reportView(result, { limit: 1 });
          const tripped = tripwires.slice(0, MAX_LISTED).map((tripwire) => clipped(tripwire, 2 * MAX_LINE_LENGTH));
          return {
            run,
            seed: result.seed,
            ...report,
            ending,
            faults,
            findings: findingsView(result.findings),
            folder,
            untrusted: { summary: clipped(summary, MAX_LINE_LENGTH), tripwires: tripped, ...untrusted },
          };
        },
        wait,
        signal,
      );
    },
  );

  tools.add(
    "run_gate",
    {
      description:
        "Test a fix. It runs two declared scenarios on the same seeds, and passes only if the bug shows in pre, " +
        "nothing shows in post, and post did comparable work. A pass closes the finding.",
      input: {
        pre: PROPOSAL.shape.scenario.describe("The scenario with the old build"),
        post: PROPOSAL.shape.scenario.describe("The scenario with the new build"),
        finding: ID.optional(),
        trials: z.int().min(1).max(MAX_GATE_TRIALS).optional().describe("Raise it for a bug that shows only at times"),
        seed: SEED.describe("Of the first trial"),
        // One set for both, so that nobody can make the test easier for the new build alone.
        changes: CHANGES.optional().describe("Made to both scenarios alike"),
        wait: WAIT,
      },
      effect: "faults",
    },
    async ({ pre, post, changes, wait, ...rest }, signal) => {
      const sides = {
        pre: policy.admit({ ...changes, scenario: pre }),
        post: policy.admit({ ...changes, scenario: post }),
      };
      await requireSafeToken(sides.pre, sides.post);
      return jobs.begin(
        "cluster",
        async (control) => {
          const { runs, summary, reasons, ...result } = await runJob("gate", { ...where, ...rest, ...sides }, control);
          const latest = runs.slice(-MAX_LISTED).map(({ side, seed, run, verdict }) => ({ side, seed, run, verdict }));
          const why = reasons
            .slice(0, MAX_LISTED)
            .map(({ code, text }) => ({ code, text: clipped(text, MAX_LINE_LENGTH) }));
          return { ...result, runs: latest, untrusted: { summary: clipped(summary, MAX_LINE_LENGTH), reasons: why } };
        },
        wait,
        signal,
      );
    },
  );

  tools.add(
    "wait_for_job",
    {
      description: 'Wait for work that answered with state "running", and get its result.',
      input: { job: ID, wait: WAIT },
    },
    async ({ job, wait }, signal) => jobs.wait(job, wait, signal),
  );

  tools.add(
    "stop_job",
    {
      description: "End a job early. What it has recorded is kept.",
      input: { job: ID, wait: WAIT },
      effect: "records",
    },
    async ({ job, wait }, signal) => {
      jobs.stop(job);
      return jobs.wait(job, wait, signal);
    },
  );

  tools.add(
    "list_runs",
    {
      description: "List the service's runs, newest first.",
      input: {
        state: z.enum(RUN_STATES).optional(),
        verdict: z.enum(["pending", "valid", "invalid", "unknown", "error"]).optional(),
        label: z.string().max(1000).optional().describe("NAME=VALUE, such as scenario=simulated-omap"),
        limit: LIMIT,
        cursor: CURSOR,
      },
    },
    async ({ limit, ...filter }, signal) => {
      const { items, nextCursor } = await servicePage(limit, async (count) => {
        const query = new URLSearchParams({ ...filter, limit: String(count) });
        const request = { method: "GET", path: `/v1/runs?${query}`, signal } as const;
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

function findingsView(findings: readonly RunFinding[] = []): object[] {
  return findings.slice(0, MAX_LISTED).map(({ id, signature, state }) => ({ id, signature, state }));
}

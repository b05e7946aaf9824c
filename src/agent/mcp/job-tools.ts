/** The tools that start scenarios and gates, and follow them as jobs. */

import { z } from "zod";
import { AlibiError } from "../../../histories/errors.ts";
import { lastLines } from "../../chaos/cluster/logs.ts";
import { accessTo } from "../../client/access.ts";
import { planOf, type Scenario } from "../../contracts/scenario.ts";
import { changeLines } from "../../gate/text.ts";
import { clipped, MAX_LINE_LENGTH, pageOf, reportView } from "../answers.ts";
import { runJob } from "../jobs/job.ts";
import { CHANGES, PROPOSAL, SEED } from "../policy.ts";
import { accountOfRun, folderOfRun } from "./evidence-tools.ts";
import { findingsView, MAX_LISTED } from "./run-tools.ts";
import { ID, LIMIT, OFFSET, type Toolbox, WAIT, type Workshop } from "./toolbox.ts";

const MAX_GATE_TRIALS = 100;

export function addJobTools(tools: Toolbox, workshop: Workshop): void {
  const { policy, out, service, token, jobs, test } = workshop;
  /** By run, what `reproduce` made of it. It is kept here, since an agent may be able to edit the file. */
  const smallest = new Map<string, Scenario>();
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
      input: { ...PROPOSAL.shape, seed: SEED.optional(), wait: WAIT },
      effect: "faults",
    },
    async ({ seed, wait, ...proposal }, signal) => {
      const order = { scenario: policy.admit(proposal), options: { ...where, seed } };
      await requireSafeToken(order.scenario);
      return jobs.begin("cluster", wait, signal, async (control) => {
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
      });
    },
  );

  tools.add(
    "run_gate",
    {
      description:
        "Test a fix. It runs two declared scenarios on the same seeds, and passes only if the bug shows in pre, " +
        "it does not in post, and post did comparable work. With a finding, other bugs that pre has too are let pass. " +
        "The subject's module or client must be the same on both sides. A pass closes the finding.",
      input: {
        pre: PROPOSAL.shape.scenario.describe("The scenario with the old build"),
        post: PROPOSAL.shape.scenario.describe("The scenario with the new build"),
        finding: ID.optional(),
        trials: z.int().min(1).max(MAX_GATE_TRIALS).optional().describe("Raise it for a bug that shows only at times"),
        seed: SEED.optional().describe("Of the first trial"),
        // One set for both, so that nobody can make the test easier for the new build alone.
        changes: CHANGES.optional().describe("Made to both scenarios alike"),
        reproduced: ID.optional().describe(
          "A run that was given to reproduce. Both sides then play its short schedule",
        ),
        wait: WAIT,
      },
      effect: "faults",
    },
    async ({ pre, post, changes, reproduced, wait, ...rest }, signal) => {
      const short = reproduced === undefined ? undefined : smallest.get(reproduced);
      if (reproduced !== undefined && (!short || changes)) {
        throw new AlibiError(
          "usage",
          "reproduced takes a run for which reproduce has found a schedule, and no changes",
        );
      }
      const sideOf = (scenario: string): Scenario => {
        if (!short) return policy.admit({ ...changes, scenario });
        const { name, subject } = policy.admit({ scenario, subject: { nodes: planOf(short).subject.nodes.length } });
        return { ...short, name, subject };
      };
      const sides = { pre: sideOf(pre), post: sideOf(post) };
      await requireSafeToken(sides.pre, sides.post);
      return jobs.begin("cluster", wait, signal, async (control) => {
        const { runs, summary, reasons, change, ...result } = await runJob(
          "gate",
          { ...where, ...rest, ...sides },
          control,
        );
        const latest = runs.slice(-MAX_LISTED).map(({ side, seed, run, verdict }) => ({ side, seed, run, verdict }));
        const why = reasons
          .slice(0, MAX_LISTED)
          .map(({ code, text }) => ({ code, text: clipped(text, MAX_LINE_LENGTH) }));
        const changed = change && changeLines(change).map((line) => clipped(line, MAX_LINE_LENGTH));
        return {
          ...result,
          runs: latest,
          untrusted: { summary: clipped(summary, MAX_LINE_LENGTH), reasons: why, changed },
        };
      });
    },
  );

  tools.add(
    "reproduce",
    {
      description:
        "Replay a failed run's faults on fresh clusters, and cut them down to the fewest that still show its bug. " +
        "It gives that schedule and its rate.",
      input: {
        run: ID,
        signature: z.string().max(500).optional().describe("The one bug to keep, where the run showed several"),
        seconds: z.number().positive().optional().describe("How long to search, up to the limit on duration"),
        wait: WAIT,
      },
      effect: "faults",
    },
    async ({ run, signature, seconds = Number.POSITIVE_INFINITY, wait }, signal) => {
      const folder = await folderOfRun(workshop, run);
      const scenario = policy.readmit((await accountOfRun(workshop, run)).scenario);
      await requireSafeToken(scenario);
      const timeMs = Math.min(1000 * seconds, policy.limits.duration);
      const order = { folder, scenario, signature, timeMs, server: service.url, token };
      return jobs.begin("cluster", wait, signal, async (control) => {
        const { smallest: found, summary, ...result } = await runJob("reproduce", order, control);
        const { scenario: short, ...rate } = found ?? {};
        if (short) smallest.set(run, short);
        const schedule = Object(short?.faults).schedule?.slice(0, MAX_LISTED);
        return { run, ...result, ...rate, untrusted: { summary: clipped(summary, MAX_LINE_LENGTH), schedule } };
      });
    },
  );

  tools.add(
    "run_test_gate",
    {
      description:
        "Prove a fix with the operator's test, which must fail before the change and pass after it, while the " +
        "operator's control passes on both sides. A pass is recorded on the finding, and does not close it.",
      input: { finding: ID.optional(), wait: WAIT },
      effect: "faults",
    },
    async ({ finding, wait }, signal) => {
      if (!test) throw new AlibiError("refused", "the operator has set no test; that takes alibi mcp --test");
      return jobs.begin("cluster", wait, signal, async (control) => {
        const { runs, ...result } = await runJob("testGate", { ...where, ...test, finding }, control);
        const ends = runs.map((run) => ({ ...run, lastLines: lastLines(run.output, MAX_LISTED) }));
        return { ...result, untrusted: { runs: ends } };
      });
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
}

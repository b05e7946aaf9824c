/** Runs a gate's trials. The service judges them. */

import { join } from "node:path";
import { prepare } from "../../chaos/plan/prepare.ts";
import { testDigests } from "../../chaos/record/digests.ts";
import { keysIn } from "../../chaos/record/evidence.ts";
import { withService } from "../../chaos/run/own-service.ts";
import { DEFAULT_OUT, type RunOptions, type RunResult } from "../../chaos/run/result.ts";
import { runScenario } from "../../chaos/run/run.ts";
import { withoutSecrets } from "../../chaos/secrets/variables.ts";
import { preferringOperator } from "../../client/access.ts";
import { FindingsClient } from "../../client/findings.ts";
import { jsonRequest, patiently, type Service, usingService } from "../../client/service.ts";
import type { Digests } from "../../contracts/account.ts";
import type { Scenario } from "../../contracts/scenario.ts";
import { isDamning } from "../../gate/judge.ts";
import type { GateResult, Side, Sides } from "../../gate/result.ts";
import { effective } from "../../gate/work.ts";
import { counted } from "../../report/words.ts";
import type { GateStatus } from "../../server/http/gates.ts";

const PATIENCE_MILLIS = 30_000;

/** `seed` is that of the first trial. A token needs the rights `record` and `agent`. */
export interface GateOptions
  extends Pick<RunOptions, "out" | "server" | "token" | "durationMs" | "seed" | "signal" | "log"> {
  readonly pre: Scenario;
  readonly post: Scenario;
  /** On each side. The default is enough to pass a bug that shows every time. */
  readonly trials?: number;
  /** The bug that must show before. Without it, any will do. */
  readonly finding?: string;
  /** The first run after saves the subject's state even if it passes, of the keys that were in doubt before. */
  readonly keepState?: boolean;
  /** It needs the operator's token, or else a local service whose token this user can read. */
  readonly acceptChangedTest?: boolean;
}

/** A wrong scenario, or a cluster or service that cannot be had, rejects with an `AlibiError`. */
export async function runGate(options: GateOptions): Promise<GateResult> {
  const { pre, post, finding, server, token = process.env.ALIBI_TOKEN } = options;
  // Before any module is loaded, since that runs its code.
  const tests = { pre: await testDigests(pre), post: await testDigests(post) };
  for (const scenario of [pre, post]) await prepare(scenario);
  // A campaign's agent has `ALIBI_TASK`, and never gets more than it was given.
  const mayRise = options.acceptChangedTest && (server === undefined || !(token || process.env.ALIBI_TASK));
  return withService(server, (url) =>
    usingService(url, token, async (service) => {
      // A service of the gate's own has no findings until the runs before file them.
      if (finding !== undefined && server !== undefined) await new FindingsClient(service).get(finding);
      const work = (opener: Service) => conduct(opener, { ...options, server: url }, tests);
      return mayRise ? preferringOperator(service, work) : work(service);
    }),
  );
}

async function conduct(service: Service, options: GateOptions, tests: Sides<Digests>): Promise<GateResult> {
  const { pre, post, trials, seed, durationMs, finding, acceptChangedTest } = options;
  const sides = { pre: withoutSecrets(pre), post: withoutSecrets(post) };
  const terms = { ...sides, trials, seed, durationMs, finding, tests, acceptChangedTest };
  const gate = await service.json<GateStatus>(jsonRequest("/v1/gates", terms));
  if (gate.result) return gate.result;
  options.log?.(`gate ${gate.id}: ${counted(gate.trials, "trial")} on each side, from seed ${gate.seed}`);
  await runTrials(gate, options);
  return patiently(PATIENCE_MILLIS, () => service.json({ method: "POST", path: `/v1/gates/${gate.id}/judge` }));
}

/**
 * The sides take turns, so that a machine whose load changes treats them alike. A run before goes on to its time limit,
 * which shows what else is wrong with it and how it works under faults.
 */
async function runTrials(gate: GateStatus, options: GateOptions): Promise<void> {
  const { out = DEFAULT_OUT, server, token, durationMs, finding, signal, log } = options;
  const shown = new Map<string, string>();
  for (let seed = gate.seed; seed < gate.seed + gate.trials && !signal?.aborted; seed++) {
    const trial = async (side: Side, terms: RunOptions): Promise<RunResult> => {
      const [labels, folder] = [{ gate: gate.id, side }, join(out, `gate-${gate.id}`, side)];
      const run = await runScenario(options[side], {
        out: folder,
        seed,
        durationMs,
        server,
        token,
        labels,
        signal,
        ...terms,
      });
      log?.(`${side}: ${run.summary}`);
      return run;
    };
    const before = await trial("pre", { stopsOnlyAt: [] });
    if (signal?.aborted) return;
    for (const { id, signature } of before.findings) shown.set(id, signature);
    // Another bug may look like this one until the run is over.
    const own = finding !== undefined && shown.size === 1 ? shown.get(finding) : undefined;
    const after = await trial("post", {
      stopsOnlyAt: finding === undefined ? undefined : own ? [own] : [],
      minFaults: effective(before),
      stateOf: options.keepState && seed === gate.seed ? keysIn(before) : undefined,
    });
    const isCutShort = after.ending === "violation" || after.ending === "tripwire";
    if (isCutShort || after.findings.some((one) => isDamning(one, finding))) return;
  }
}

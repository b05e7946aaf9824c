/** Runs a gate's trials. The service judges them. */

import { join } from "node:path";
import { toJson } from "../../../histories/json.ts";
import { keysIn } from "../../chaos/evidence.ts";
import { withService } from "../../chaos/own-service.ts";
import { prepare } from "../../chaos/prepare.ts";
import { DEFAULT_OUT, type RunOptions } from "../../chaos/result.ts";
import { runScenario } from "../../chaos/run.ts";
import { withoutSecrets } from "../../chaos/secrets/variables.ts";
import { FindingsClient } from "../../client/findings.ts";
import { patiently, Service } from "../../client/service.ts";
import type { Scenario } from "../../contracts/scenario.ts";
import { type GateResult, SIDES } from "../../gate/result.ts";
import { counted } from "../../report/words.ts";
import type { GateStatus } from "../../server/http/gates.ts";

export type { GateResult };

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
}

/** A wrong scenario, or a cluster or service that cannot be had, rejects with an `AlibiError`. */
export async function runGate(options: GateOptions): Promise<GateResult> {
  const { pre, post, finding, server, token = process.env.ALIBI_TOKEN } = options;
  for (const scenario of [pre, post]) await prepare(scenario);
  return withService(server, async (url) => {
    const service = new Service(url, token);
    try {
      // A service of the gate's own has no findings until the runs before file them.
      if (finding !== undefined && server !== undefined) await new FindingsClient(service).get(finding);
      return await conduct(service, options);
    } finally {
      await service.close();
    }
  });
}

async function conduct(service: Service, options: GateOptions): Promise<GateResult> {
  const { pre, post, trials, seed, durationMs, finding } = options;
  const body = toJson({ pre: withoutSecrets(pre), post: withoutSecrets(post), trials, seed, durationMs, finding });
  const gate = await service.json<GateStatus>({ method: "POST", path: "/v1/gates", type: "application/json", body });
  if (gate.result) return gate.result;
  options.log?.(`gate ${gate.id}: ${counted(gate.trials, "trial")} on each side, from seed ${gate.seed}`);
  await runTrials(service.url, gate, options);
  return patiently(PATIENCE_MILLIS, () => service.json({ method: "POST", path: `/v1/gates/${gate.id}/judge` }));
}

/** The sides take turns, so that a machine whose load changes treats them alike. */
async function runTrials(server: string, gate: GateStatus, options: GateOptions): Promise<void> {
  const { out = DEFAULT_OUT, token, durationMs, signal, log } = options;
  let stateOf: RunOptions["stateOf"];
  for (let seed = gate.seed; seed < gate.seed + gate.trials; seed++) {
    for (const side of SIDES) {
      if (signal?.aborted) return;
      const labels = { gate: gate.id, side };
      const folder = join(out, `gate-${gate.id}`, side);
      const run = await runScenario(options[side], {
        out: folder,
        seed,
        durationMs,
        server,
        token,
        labels,
        signal,
        stateOf,
      });
      stateOf = options.keepState && side === "pre" && seed === gate.seed ? keysIn(run) : undefined;
      log?.(`${side}: ${run.summary}`);
      if (side === "post" && run.verdict === "invalid") return;
    }
  }
}

/** One run, with an agent at hand to repair its cluster if there is one. It runs in a job's process. */

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../../histories/errors.ts";
import { brief, toJson } from "../../../histories/json.ts";
import { passwordVariables } from "../../chaos/cluster/password.ts";
import type { RunOptions, RunResult, Trouble } from "../../chaos/run/result.ts";
import { runScenario } from "../../chaos/run/run.ts";
import { concealAddress } from "../../chaos/secrets/conceal.ts";
import { FindingsClient } from "../../client/findings.ts";
import { Service } from "../../client/service.ts";
import type { Scenario } from "../../contracts/scenario.ts";
import type { Attempt } from "../attempt.ts";
import { type AgentCall, type AgentExit, runAgent, type Supervisor } from "./command.ts";

export interface TrialOrder {
  readonly scenario: Scenario;
  readonly options: Omit<RunOptions, "signal" | "log" | "repair"> & { readonly server: string };
  readonly repairer?: Omit<AgentCall, "brief">;
}

type Repair = AgentExit & { readonly finding?: string };

export async function runTrial(
  { scenario, options, repairer }: TrialOrder,
  { signal, started }: Supervisor,
  log: (line: string) => void,
): Promise<{ result: RunResult; repair?: Attempt }> {
  let repairing: Promise<Repair> | undefined;
  const call = async (trouble: Trouble): Promise<void> => {
    repairing = repair(trouble, repairer!, options, started);
    await repairing;
  };
  const result = await runScenario(scenario, { ...options, signal, log, repair: repairer && call });
  const done = await repairing;
  return { result, repair: done && judged(done, result, repairer!.folder) };
}

async function repair(
  trouble: Trouble,
  call: Omit<AgentCall, "brief">,
  options: TrialOrder["options"],
  started: Supervisor["started"],
): Promise<Repair> {
  const { run, tripwire, folder, signal } = trouble;
  const nodes = trouble.nodes.map(({ name, address }) => ({ name, address: address && concealAddress(address) }));
  const password = passwordVariables(folder);
  const save = (name: string): Promise<void> =>
    trouble.saveState(join(call.folder, name)).catch((error: unknown) => {
      writeFileSync(join(call.folder, `${name}.txt`), `The state could not be saved: ${messageOf(error)}\n`);
    });
  mkdirSync(call.folder, { recursive: true });
  await save("before");
  const service = new Service(options.server, options.token);
  const client = new FindingsClient(service);
  let finding: string | undefined;
  let account: string;
  try {
    finding = (await client.list({ run }, signal)).findings.find((one) => one.signature === tripwire.signature)?.id;
    account = await client.brief(finding ?? "", signal);
  } catch {
    // The cluster is waiting, and can be repaired without it.
    account = `The service gave no brief. The tripwire is ${brief(tripwire.signature, 400)}.\n`;
  }
  await service.close();
  const task = [
    "# Task: repair a live cluster",
    "",
    "Bring it back to health, and lose no acknowledged write. When you exit, its data is read back and checked.",
    `Its files are in ${toJson(folder)}, and its nodes are ${toJson(nodes)}.`,
    ...Object.keys(password).map((name) => `Its password is in your environment, as ${name}.`),
    "To have a daemon started, create the file NAME.start in that folder. Any process that you start ends with you.",
    "Exit with 0 when you are done, or with another status to give up.",
  ];
  const env = {
    ...call.env,
    ...password,
    ALIBI_FINDING: finding,
    ALIBI_CLUSTER: folder,
    ALIBI_NODES: toJson(nodes),
  };
  const exit = await runAgent({ ...call, env, brief: `${task.join("\n")}\n\n${account}` }, { signal, started });
  await save("after");
  return { ...exit, finding };
}

/** A cluster that was wiped recovers too, so the history has the last word. */
function judged({ problem, agentMs, finding }: Repair, result: RunResult, folder: string): Attempt {
  const { recoveryMs, historyVerdict } = result;
  const attempt = { finding, agentMs, folder };
  const lost = (why: string): Attempt => ({ won: false, why, ...attempt });
  if (problem) return lost(problem);
  if (typeof recoveryMs !== "number") return lost("the cluster did not recover");
  if (historyVerdict !== "valid") return lost(`the cluster recovered, but its history is ${historyVerdict}`);
  const why = "the cluster recovered, and its history is valid";
  return { won: true, why, ...attempt, recoveryMs: Math.round(recoveryMs) };
}

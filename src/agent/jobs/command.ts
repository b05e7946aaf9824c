/** Runs the operator's agent: any command, under a time limit, with its output kept. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../histories/errors.ts";
import {
  familyOf,
  identify,
  isAlive,
  killFamilies,
  orphansOf,
  type ProcessId,
  signalAll,
} from "../../chaos/cluster/processes.ts";
import { childEnvironment } from "../../environment.ts";

export interface AgentCall {
  /** The program, then each argument. No shell reads it. */
  readonly command: readonly string[];
  readonly cwd: string;
  readonly timeoutMs: number;
  /** Where the brief and the output go. */
  readonly folder: string;
  readonly brief: string;
  readonly env: { readonly [name: string]: string | undefined };
}

export interface AgentExit {
  /** Why its work is not to be judged. It is absent if the agent ended in time, with the status 0. */
  readonly problem?: string;
  readonly agentMs: number;
}

export interface Supervisor {
  readonly signal: AbortSignal;
  /** Told of the agent's process, so that it can be ended even if this one is killed. */
  readonly started?: (id: ProcessId) => void;
}

const MAX_OUTPUT_BYTES = 64 * 2 ** 20;
const GRACE_MILLIS = 2000;
const POLL_MILLIS = 20;

/** However it ends, nothing of its process group is left. */
export async function runAgent(call: AgentCall, { signal, started }: Supervisor): Promise<AgentExit> {
  const { command, cwd, timeoutMs, folder, brief } = call;
  mkdirSync(folder, { recursive: true });
  const briefFile = join(folder, "brief.md");
  writeFileSync(briefFile, brief);
  const input = openSync(briefFile, "r");
  const output = openSync(join(folder, "output.log"), "w");
  const startedAt = performance.now();
  const child = spawn(command[0]!, command.slice(1), {
    cwd,
    env: { ...childEnvironment(), ...call.env, ALIBI_BRIEF: briefFile },
    stdio: [input, "pipe", "pipe"],
    detached: true,
  });
  const id = child.pid === undefined ? undefined : identify(child.pid);
  if (id) started?.(id);
  let room = MAX_OUTPUT_BYTES;
  const keep = (bytes: Buffer): void => {
    if (room <= 0) return;
    room -= bytes.length;
    try {
      writeFileSync(output, room > 0 ? bytes : "\n(The output goes on, past the limit of what is kept.)\n");
    } catch {
      // The disk is full. The agent must still be stopped on time.
      room = 0;
    }
  };
  const streams = [child.stdout!, child.stderr!];
  const drained = Promise.all(streams.map((stream) => once(stream.on("data", keep), "close")));
  const limit = AbortSignal.timeout(timeoutMs);
  const problem = await once(child, "exit", { signal: AbortSignal.any([signal, limit]) }).then(
    ([status, killer]) => (status === 0 ? undefined : `the agent ended with ${killer ?? `the status ${status}`}`),
    (error) => {
      if (limit.aborted) return `the agent was stopped at its limit of ${timeoutMs / 1000} s`;
      return signal.aborted ? "the agent was interrupted" : `the agent could not start: ${messageOf(error)}`;
    },
  );
  const agentMs = Math.round(performance.now() - startedAt);
  if (id) await endFamily(id);
  // A process that has left the group may hold the pipes open for ever.
  await Promise.race([drained, sleep(GRACE_MILLIS, undefined, { ref: false })]);
  for (const stream of streams) stream.destroy();
  room = 0;
  for (const file of [input, output]) closeSync(file);
  return { problem, agentMs };
}

/** Agents give their commands groups of their own, so those are found by descent. All are asked before they are killed. */
async function endFamily(leader: ProcessId): Promise<void> {
  const members = (): ProcessId[] => [...familyOf([leader]), ...orphansOf(leader.pid)];
  const family = members();
  signalAll(family, "SIGTERM");
  for (let waited = 0; waited < GRACE_MILLIS && family.some(isAlive); waited += POLL_MILLIS) await sleep(POLL_MILLIS);
  await killFamilies([...family, ...members()]);
}

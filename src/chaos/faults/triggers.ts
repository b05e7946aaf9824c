/** Watches for what a fault may wait for: a line of a log, or a change of leader. */

import { FollowedLog, sizeOf } from "../cluster/logs.ts";
import { sleep, within } from "../common/waits.ts";
import type { RunContext } from "../context/context.ts";
import { daemonsOf } from "./means.ts";

/** Resolves at the next cue, with the nodes that it is about, or with nothing once the signal aborts. */
export type Cues = (signal: AbortSignal) => Promise<readonly string[] | undefined>;

const LOG_POLL_MILLIS = 5;
const LEADER_POLL_MILLIS = 25;
const LEADER_MILLIS = 5000;

/** The lines that are written from now on. Each is about the node in its group `node`, or else the one that wrote it. */
export function logCues(context: RunContext, pattern: RegExp): Cues {
  const names = context.cluster.nodes.map(({ name }) => name);
  const logs = context.logs().map((file) => ({
    log: new FollowedLog(file, sizeOf(file.path)),
    writers: names.filter(
      (node) => node === file.name || daemonsOf(context, node).some(({ log }) => log === file.path),
    ),
  }));
  return async (signal) => {
    for (; !signal.aborted; await sleep(context.clock, LOG_POLL_MILLIS, signal)) {
      for (const { log, writers } of logs) {
        const match = [...log.newLines(context.clock.now())].map((line) => pattern.exec(line)).findLast(Boolean);
        if (!match) continue;
        const node = match.groups?.node;
        return node !== undefined && names.includes(node) ? [node] : writers;
      }
    }
    return undefined;
  };
}

/** Each is about the new leader. */
export function leaderCues(context: RunContext, first: string | undefined): Cues {
  let known = first;
  return async (signal) => {
    for (; !signal.aborted; await sleep(context.clock, LEADER_POLL_MILLIS, signal)) {
      const old = known;
      known = (await leaderOf(context, signal)) ?? old;
      if (old !== undefined && known !== old) return [known!];
    }
    return undefined;
  };
}

/** Nothing if there is none, or it cannot be learnt in time. */
export function leaderOf({ cluster, clock }: RunContext, signal: AbortSignal): Promise<string | undefined> {
  return within(clock, LEADER_MILLIS, async (limit) => cluster.leader?.(limit), signal).catch(() => undefined);
}

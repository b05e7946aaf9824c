/** Watches for what a fault may wait for: a line of a log, or a change of leader. */

import { sleep, within } from "../clock.ts";
import { FollowedLog, sizeOf } from "../cluster/logs.ts";
import type { Rig } from "../rig.ts";
import { daemonsOf } from "./means.ts";

/** Resolves at the next cue, with the nodes that it is about, or with nothing once the signal aborts. */
export type Cues = (signal: AbortSignal) => Promise<readonly string[] | undefined>;

const LOG_POLL_MILLIS = 5;
const LEADER_POLL_MILLIS = 25;
const LEADER_MILLIS = 5000;

/** The lines that are written from now on. Each is about the node in its group `node`, or else the one that wrote it. */
export function logCues(rig: Rig, pattern: RegExp): Cues {
  const names = rig.cluster.nodes.map(({ name }) => name);
  const logs = rig.logs().map((file) => ({
    log: new FollowedLog(file, sizeOf(file.path)),
    writers: names.filter((node) => node === file.name || daemonsOf(rig, node).some(({ log }) => log === file.path)),
  }));
  return async (signal) => {
    for (; !signal.aborted; await sleep(rig.clock, LOG_POLL_MILLIS, signal)) {
      for (const { log, writers } of logs) {
        const match = [...log.newLines(rig.clock.now())].map((line) => pattern.exec(line)).findLast(Boolean);
        if (!match) continue;
        const node = match.groups?.node;
        return node !== undefined && names.includes(node) ? [node] : writers;
      }
    }
    return undefined;
  };
}

/** Each is about the new leader. */
export function leaderCues(rig: Rig, first: string | undefined): Cues {
  let known = first;
  return async (signal) => {
    for (; !signal.aborted; await sleep(rig.clock, LEADER_POLL_MILLIS, signal)) {
      const old = known;
      known = (await leaderOf(rig, signal)) ?? old;
      if (old !== undefined && known !== old) return [known!];
    }
    return undefined;
  };
}

/** Nothing if there is none, or it cannot be learnt in time. */
export function leaderOf({ cluster, clock }: Rig, signal: AbortSignal): Promise<string | undefined> {
  return within(clock, LEADER_MILLIS, async (limit) => cluster.leader?.(limit), signal).catch(() => undefined);
}

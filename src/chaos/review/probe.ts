/** Heals the cluster, and asks each node again what it answered badly. None of this is part of the history. */

import type { Call } from "../../../checkers/simulation/workload.ts";
import { parseExactJson } from "../../../histories/exact-json.ts";
import { type Journal, RecordingClient } from "../../recorder/client.ts";
import { beforeEffect } from "../../recorder/outcome.ts";
import { simulationNamed } from "../../simulator/models.ts";
import { until } from "../common/waits.ts";
import { isAnswer } from "../common/workloads.ts";
import type { RunContext } from "../context/context.ts";
import { concealAddress } from "../secrets/conceal.ts";
import type { Line, Op } from "./survey.ts";

/** For all the reads together. */
const PROBE_MILLIS = 60_000;
/** A bug that strikes at random may strike again now, which is no lasting damage. */
const TIMES_ASKED = 3;

/** By each read that its node answered again, and each time alike, that second read. Its events are numbered from `index`. */
export async function probe(
  context: RunContext,
  reads: readonly Op[],
  index: number,
  signal: AbortSignal,
): Promise<Map<Op, Op>> {
  const { cluster, clock, prepared } = context;
  const { workload, faults } = prepared.plan;
  await until(clock, faults.recovery, (attempt) => cluster.ready(attempt), signal);
  const lines: Line[] = [];
  let process = 0;
  const journal: Journal = {
    newProcess: () => process++,
    write(who, type, fields) {
      const text = `{"process":"again/${who}","type":"${type}"${fields}}`;
      lines.push({ index: index + lines.length, millis: Number.POSITIVE_INFINITY, text });
    },
    breathe: () => undefined,
    after: (millis, action) => clock.after(millis, action),
  };
  const client = new RecordingClient(journal, { timeoutMs: workload.timeout }, undefined);
  const ask = async (read: Op, ordinal: number): Promise<Op | undefined> => {
    const { f, key, value } = parseExactJson(read.call.text) as Call;
    const outcome = await client.call({ f, key, value }, async (attempt) => {
      const connection = await beforeEffect(() => cluster.client(ordinal, attempt.signal));
      try {
        if (connection.node !== undefined) attempt.note({ node: concealAddress(connection.node) });
        attempt.signal.addEventListener("abort", () => connection.close());
        return await connection.perform({ f, key, value } as Call, attempt);
      } finally {
        connection.close();
      }
    });
    const [call, end] = lines.slice(-2) as [Line, Line];
    const isSameNode = JSON.parse(end.text).node === read.node;
    return isSameNode && isAnswer(simulationNamed(workload.model), outcome)
      ? { ...read, call, end, type: outcome.type }
      : undefined;
  };

  const deadline = clock.now() + PROBE_MILLIS;
  const answers = new Map<Op, Op>();
  for (const read of reads) {
    // Which client reaches which node is the subject's affair, but they are mostly dealt in turn.
    const first = Math.max(
      0,
      cluster.nodes.findIndex(({ name }) => name === read.node),
    );
    for (let turn = 0; turn < cluster.nodes.length; turn++) {
      if (signal.aborted || clock.now() > deadline) return answers;
      const ordinal = (first + turn) % cluster.nodes.length;
      const answer = await ask(read, ordinal);
      if (!answer) continue;
      let isSteady = true;
      for (let times = 1; times < TIMES_ASKED && isSteady; times++)
        isSteady = isSameAnswer(answer, await ask(read, ordinal));
      if (isSteady) answers.set(read, answer);
      break;
    }
  }
  return answers;
}

function isSameAnswer(one: Op, other: Op | undefined): boolean {
  const contentOf = ({ end }: Op): string => {
    const { type, value } = JSON.parse(end.text);
    // A set may list its elements in any order.
    return JSON.stringify([type, Array.isArray(value) ? value.map((item) => JSON.stringify(item)).sort() : value]);
  };
  return other !== undefined && contentOf(one) === contentOf(other);
}

/**
 * Keeps a workload clear of two defects of Ceph 16's erasure-coded pools. Both need an operation that truncates and
 * changes the data in another step too: one aborts the OSD, and the other zeroes bytes. docs/ceph.md has examples.
 */

import type { RadosCall, WriteStep } from "../../../../../checkers/models/rados/simulation/workload.ts";

/** A `zero` that reaches the end truncates. */
const TRUNCATING = ["write-full", "truncate", "zero"];
const WRITING = ["write", "append"];

/** The first change to the data stays, and decides which others may. */
export function withLoneTruncates(call: RadosCall): RadosCall {
  const steps = call.value as readonly WriteStep[];
  const first = steps.find(([name]) => TRUNCATING.includes(name) || WRITING.includes(name));
  if (!first) return call;
  const barred = WRITING.includes(first[0]) ? TRUNCATING : [...TRUNCATING, ...WRITING];
  return { ...call, value: steps.filter((step) => step === first || !barred.includes(step[0])) };
}

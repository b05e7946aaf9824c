/** A run's report. It quotes the history's values, so it can be of any size, but a status must stay small. */

import type { Anomaly, Report } from "../../checkers/engine/report.ts";
import { parseExactJson } from "../../histories/exact-json.ts";
import { toJson } from "../../histories/json.ts";
import { clipped } from "../report/words.ts";

export interface KeptReport {
  /** One line of JSON with its line end, in shared memory, so that threads and answers use it without a copy. */
  readonly line: Uint8Array;
  /** The JSON that a status holds: all of it, or an abridged report. */
  readonly shown: string;
}

export const MAX_SHOWN_BYTES = 256 << 10;
const MAX_FIELD_LENGTH = 8192;
const MAX_ANOMALIES = 16;
const MAX_ANOMALY_FIELD_LENGTH = 1024;
const MAX_OPS = 64;

export function keptReport(json: string): KeptReport {
  const line = Buffer.from(new SharedArrayBuffer(Buffer.byteLength(json) + 1));
  line[line.write(json)] = 0x0a;
  return { line, shown: line.length <= MAX_SHOWN_BYTES ? json : toJson(abridged(parseExactJson(json) as Report)) };
}

export function jsonOf({ line }: Pick<KeptReport, "line">): string {
  return Buffer.from(line.buffer, line.byteOffset, line.length - 1).toString();
}

function abridged({ anomalies, ...rest }: Partial<Report>): object {
  const outline = ({ explanation, ops, ...fields }: Anomaly): object => ({
    ...shortFields(fields, MAX_ANOMALY_FIELD_LENGTH),
    ops: ops.slice(0, MAX_OPS),
    explanation: clipped(explanation, MAX_ANOMALY_FIELD_LENGTH),
  });
  return {
    ...shortFields(rest, MAX_FIELD_LENGTH),
    anomalies: anomalies?.slice(0, MAX_ANOMALIES).map(outline),
    abridged: true,
  };
}

function shortFields(fields: object, maxLength: number): object {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => toJson(value).length <= maxLength));
}

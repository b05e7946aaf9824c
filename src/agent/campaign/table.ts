/** The ledger, summed up by fault type. */

import type { Attempt } from "../attempt.ts";
import type { Fix, Trial } from "./ledger.ts";

interface Score {
  readonly attempts: number;
  readonly wins: number;
  readonly winRate: number | null;
  /** The median, over the wins. */
  readonly recoveryMs: number | null;
}

export interface Row {
  /** A fault type, or "(none)" or "(all)". */
  readonly fault: string;
  readonly trials: number;
  readonly valid: number;
  readonly invalid: number;
  readonly unknown: number;
  readonly error: number;
  readonly injected: number;
  readonly felt: number;
  /** The ids of the findings that its trials showed. */
  readonly findings: readonly string[];
  readonly fixes: Score;
  readonly repairs: Score;
}

/** A trial counts under each of its types, so the rows need not add up to the last. */
export function tableOf(trials: readonly Trial[], fixes: readonly Fix[]): Row[] {
  const rowOf = (fault: string, own: readonly Trial[], type?: string): Row => {
    const numbers = new Set(own.map(({ trial }) => trial));
    const judged = (verdict: Trial["verdict"]): number => own.filter((trial) => trial.verdict === verdict).length;
    const tallies = own.flatMap(({ faults }) => Object.entries(faults)).filter(([name]) => (type ?? name) === name);
    return {
      fault,
      trials: own.length,
      valid: judged("valid"),
      invalid: judged("invalid"),
      unknown: judged("unknown"),
      error: judged("error"),
      injected: tallies.reduce((sum, [, { injected }]) => sum + injected, 0),
      felt: tallies.reduce((sum, [, { felt }]) => sum + felt, 0),
      findings: [...new Set(own.flatMap(({ findings }) => findings.map(({ id }) => id)))],
      fixes: scoreOf(fixes.filter(({ trial }) => numbers.has(trial))),
      repairs: scoreOf(own.flatMap(({ repair }) => repair ?? [])),
    };
  };
  const types = [...new Set(trials.flatMap(({ faultTypes }) => faultTypes))].sort();
  const having = (type: string): Trial[] => trials.filter(({ faultTypes }) => faultTypes.includes(type));
  const calm = trials.filter(({ faultTypes }) => faultTypes.length === 0);
  return [
    ...types.map((type) => rowOf(type, having(type), type)),
    ...(calm.length > 0 ? [rowOf("(none)", calm)] : []),
    rowOf("(all)", trials),
  ];
}

function scoreOf(attempts: readonly Attempt[]): Score {
  const wins = attempts.filter(({ won }) => won);
  const times = wins.flatMap(({ recoveryMs }) => recoveryMs ?? []).sort((a, b) => a - b);
  return {
    attempts: attempts.length,
    wins: wins.length,
    winRate: attempts.length > 0 ? wins.length / attempts.length : null,
    recoveryMs: times.length > 0 ? (times[(times.length - 1) >> 1]! + times[times.length >> 1]!) / 2 : null,
  };
}

export function tableText(rows: readonly Row[]): string {
  type Column = readonly [heading: string, cell: (row: Row) => string | number];
  const all = rows.at(-1)!;
  const scoreColumns = (part: "fixes" | "repairs", won: string, took: string): Column[] => {
    const rate = ({ attempts, wins, winRate }: Score): string =>
      winRate === null ? "-" : `${wins}/${attempts} (${Math.round(100 * winRate)}%)`;
    const time = ({ recoveryMs }: Score): string => (recoveryMs === null ? "-" : `${(recoveryMs / 1000).toFixed(1)} s`);
    if (all[part].attempts === 0) return [];
    return [
      [won, (row) => rate(row[part])],
      [took, (row) => time(row[part])],
    ];
  };
  const columns: Column[] = [
    ["Fault", (row) => row.fault],
    ["Trials", (row) => row.trials],
    ["Valid", (row) => row.valid],
    ["Invalid", (row) => row.invalid],
    ["Unknown", (row) => row.unknown],
    ...(all.error > 0 ? [["Error", (row) => row.error] satisfies Column] : []),
    ["Injected", (row) => row.injected],
    ["Felt", (row) => row.felt],
    ["Findings", (row) => row.findings.length],
    ...scoreColumns("fixes", "Fixes won", "Time to fix"),
    ...scoreColumns("repairs", "Repairs won", "Time to recovery"),
  ];
  const padded = columns.map(([heading, cell], place) => {
    const cells = [heading, ...rows.map((row) => String(cell(row)))];
    const width = Math.max(...cells.map(({ length }) => length));
    return cells.map((text) => (place === 0 ? text.padEnd(width) : text.padStart(width)));
  });
  return padded[0]!.map((_, line) => `${padded.map((cells) => cells[line]).join("  ")}\n`).join("");
}

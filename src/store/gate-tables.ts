/**
 * The queries for gates. A run joins its gate as it is created, before anyone knows how it will end, so a client
 * cannot choose among its trials or use one twice.
 */

import type Database from "libsql";
import type { Report } from "../../checkers/engine/report.ts";
import type { Account } from "../contracts/account.ts";
import type { RunVerdict } from "../contracts/runs.ts";
import type { GateTerms, HeldTrial } from "../gate/judge.ts";
import { type GateResult, SIDES, type Side, withOutcome } from "../gate/result.ts";
import type { FindingTables } from "./finding-tables.ts";
import { Queries } from "./queries.ts";
import type { RunRecord } from "./records.ts";
import { opened } from "./transitions.ts";

export interface StoredGate extends GateTerms {
  /** The kind of subject and the model. Gates with one topic may be attempts at one fix. */
  readonly topic: string;
  /** The name of the token that opened it, and whether that is the operator's. */
  readonly by: string;
  readonly isOperator: boolean;
  readonly result?: GateResult;
}

export type Attempt = Pick<StoredGate, "id" | "topic" | "finding">;

export class GateTables extends Queries {
  private readonly findings: FindingTables;

  constructor(db: Database.Database, findings: FindingTables) {
    super(db);
    this.findings = findings;
  }

  /** Counts the other gates that could have closed the same finding and did not pass, judged or not, and this one. */
  attempt({ id, topic, finding }: Attempt): number {
    const sql = `SELECT count(*) AS count FROM gates WHERE topic = ? AND id != ? AND outcome IS NOT 'passed'
      AND coalesce(finding = ?, true) AND EXISTS (SELECT 1 FROM trials WHERE trials.gate = id)`;
    return 1 + (this.all(sql, topic, id, finding ?? null)[0]!.count as number);
  }

  create(gate: StoredGate): void {
    const { id, topic, finding = null } = gate;
    this.run("INSERT INTO gates VALUES (?, ?, ?, NULL, ?)", id, topic, finding, JSON.stringify(gate));
  }

  /** A result that an earlier release stored has the verdicts of its runs' histories. */
  get(id: string): StoredGate | undefined {
    const [gate] = this.parsed<StoredGate>("SELECT gate FROM gates WHERE id = ?", id);
    if (!gate?.result) return gate;
    const doubtOf = (run: string): string | undefined =>
      this.parsed<Account>("SELECT account FROM accounts WHERE run = ?", run)[0]?.doubt;
    const runs = gate.result.runs.map((trial) => withOutcome(trial, doubtOf(trial.run)));
    return { ...gate, result: { ...gate.result, runs } };
  }

  /** One run too many is enough to spoil a gate, so no more are taken. */
  enlist({ id, labels: { gate: named, side } }: RunRecord): void {
    const gate = named !== undefined && SIDES.includes(side as Side) ? this.get(named) : undefined;
    if (!gate || gate.result) return;
    const taken = this.all("SELECT side FROM trials WHERE gate = ?", gate.id);
    if (taken.filter((trial) => trial.side === side).length > gate.trials) return;
    this.run("INSERT INTO trials VALUES (?, ?, ?, ?)", gate.id, id, taken.length, side!);
  }

  /** In the order they began. A run that has been deleted has only its findings left. */
  trials(gate: string): HeldTrial[] {
    const rows = this.all(
      `SELECT trials.run, side, state, verdict, options, labels, report, account FROM trials
       LEFT JOIN runs ON id = trials.run LEFT JOIN reports USING (run) LEFT JOIN accounts USING (run)
       WHERE gate = ? ORDER BY ordinal`,
      gate,
    );
    return rows.map(({ run, side, state, verdict, ...json }) => {
      const parse = <T>(column: string): T | undefined => JSON.parse(json[column] as string) ?? undefined;
      const { coverage, reason } = parse<Partial<Report>>("report") ?? {};
      return {
        run: run as string,
        side: side as Side,
        sealed: state === "sealed",
        verdict: (verdict ?? "unknown") as RunVerdict,
        reason,
        acknowledged: coverage?.ok ?? 0,
        faultEvents: coverage?.faults ?? 0,
        options: parse("options") ?? {},
        subject: parse<RunRecord["labels"]>("labels")?.subject,
        account: parse<Account>("account"),
        findings: this.findings.ofRun(run as string).map(({ id, signature }) => ({ id, signature })),
      };
    });
  }

  /** Records the judgement, and closes those of `judged.fixed` that are open or the opener's to close. */
  close(gate: StoredGate, judged: GateResult): GateResult {
    const { id, by, isOperator } = gate;
    this.findings.expireLeases();
    const fixedAfter = this.all("SELECT max(serial) AS last FROM runs")[0]!.last as number;
    const concerned = new Set(
      gate.finding ? [gate.finding] : judged.runs.flatMap(({ findings }) => findings.map((one) => one.id)),
    );
    const fixed: string[] = [];
    for (const finding of [...concerned].flatMap((one) => this.findings.record(one) ?? [])) {
      const mayClose = finding.claim ? isOperator || finding.claim.holder === by : finding.state === "open";
      const entry = { by, gate: id, text: judged.summary };
      if (mayClose && judged.fixed.includes(finding.id)) {
        const fix = { gate: id, at: new Date().toISOString() };
        const closed = { ...opened(finding), state: "fixed" as const, fix, fixedAfter };
        this.findings.apply({ finding: closed, entry: { action: "fixed", ...entry } });
        fixed.push(finding.id);
      } else this.findings.apply({ finding, entry: { action: "gated", ...entry } });
    }
    const result = { ...judged, fixed };
    this.run(
      "UPDATE gates SET outcome = ?, gate = ? WHERE id = ?",
      result.outcome,
      JSON.stringify({ ...gate, result }),
      id,
    );
    return result;
  }
}

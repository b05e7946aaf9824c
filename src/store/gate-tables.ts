/**
 * The queries for gates. A run joins its gate as it is created, before anyone knows how it will end, so a client
 * cannot choose among its trials or use one twice.
 */

import type Database from "libsql";
import type { Report } from "../../checkers/engine/report.ts";
import type { Account } from "../contracts/account.ts";
import type { RunVerdict } from "../contracts/runs.ts";
import { changedParts } from "../gate/change.ts";
import type { GateTerms } from "../gate/judge.ts";
import { bearsOut } from "../gate/proof.ts";
import { type GateResult, SIDES, type Side, withOutcome } from "../gate/result.ts";
import type { HeldTrial } from "../gate/trial.ts";
import type { FindingTables } from "./finding-tables.ts";
import { Queries } from "./queries.ts";
import type { RunRecord } from "./records.ts";
import { fixed } from "./transitions.ts";

export interface StoredGate extends GateTerms {
  /** The kind of subject and the model. Gates with one topic may be attempts at one fix. */
  readonly topic: string;
  /** The name of the token that opened it, and whether that is the operator's. */
  readonly by: string;
  readonly isOperator: boolean;
  /** Earlier releases did not note it. */
  readonly openedAt?: number;
  readonly result?: GateResult;
}

export interface GateSummary extends Pick<StoredGate, "id" | "by"> {
  readonly outcome: GateResult["outcome"] | "unjudged";
  /** The names of its scenarios. */
  readonly pre: string;
  readonly post: string;
  /** Its first reason. */
  readonly why: string;
  /** The one that it was for, and any that it closed. */
  readonly findings: readonly string[];
  readonly openedAt: number | null;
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
    const runs = gate.result.runs.map((trial) => withOutcome(trial, this.account(trial.run)?.doubt));
    return { ...gate, result: { ...gate.result, runs } };
  }

  /** Newest first. */
  list(): GateSummary[] {
    const firstRun = "SELECT min(createdAt) FROM trials t JOIN runs ON runs.id = t.run WHERE t.gate = gates.id";
    const gates = this.parsed<GateSummary & { finding: string | null }>(`SELECT json_object(
      'id', id, 'by', gate -> '$.by', 'outcome', coalesce(outcome, 'unjudged'), 'finding', finding,
      'pre', gate -> '$.pre.name', 'post', gate -> '$.post.name', 'why', coalesce(gate ->> '$.result.reasons[0].text', ''),
      'findings', json(coalesce(gate -> '$.result.fixed', '[]')), 'openedAt', coalesce(gate ->> '$.openedAt', (${firstRun}))
    ) FROM gates`);
    return gates
      .map(({ finding, ...gate }) => ({ ...gate, findings: [...new Set([finding ?? [], gate.findings].flat())] }))
      .sort((a, b) => (b.openedAt ?? 0) - (a.openedAt ?? 0));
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
    const rows = this.all("SELECT run, side FROM trials WHERE gate = ? ORDER BY ordinal", gate);
    return rows.map(({ run, side }) => this.held(run as string, side as Side));
  }

  /** Records the judgement, and closes those of `judged.fixed` that are open or the opener's to close. */
  close(gate: StoredGate, judged: GateResult): GateResult {
    const { id, by, isOperator } = gate;
    this.findings.expireLeases();
    const concerned = new Set(
      gate.finding ? [gate.finding] : judged.runs.flatMap(({ findings }) => findings.map((one) => one.id)),
    );
    const closed: string[] = [];
    for (const finding of [...concerned].flatMap((one) => this.findings.record(one) ?? [])) {
      const isOurs = finding.claim ? isOperator || finding.claim.holder === by : finding.state === "open";
      const isSameTest = gate.acceptChangedTest || changedParts(finding.test, gate.tests?.pre).length === 0;
      const entry = { by, gate: id, text: judged.summary };
      if (isOurs && isSameTest && judged.fixed.includes(finding.id)) {
        const fix = { gate: id, at: new Date().toISOString() };
        const tested = gate.acceptChangedTest ? { ...finding, test: gate.tests?.post } : finding;
        this.findings.apply({
          finding: fixed(tested, fix, this.findings.lastSerial()),
          entry: { action: "fixed", ...entry },
        });
        closed.push(finding.id);
      } else this.findings.apply({ finding, entry: { action: "gated", ...entry } });
    }
    const result = { ...judged, fixed: closed };
    this.run(
      "UPDATE gates SET outcome = ?, gate = ? WHERE id = ?",
      result.outcome,
      JSON.stringify({ ...gate, result }),
      id,
    );
    return result;
  }

  /** Closes each finding whose fix a test has proved, if this run came after that and bears it out. */
  closeProved(run: string): void {
    const proved = this.findings.awaitingClosing().filter((one) => this.findings.serialOf(run)! > one.provedAfter!);
    if (proved.length === 0) return;
    const clean = this.held(run, "post");
    for (const finding of proved) {
      const exhibit = this.findings.exhibit(finding.id)!;
      const showing = exhibit.account ?? this.held(exhibit.run, "pre").account;
      if (!showing || !bearsOut(clean, finding, showing)) continue;
      const { gate } = finding.proof!;
      this.findings.apply({
        finding: fixed(finding, { gate, at: new Date().toISOString(), run }, this.findings.lastSerial()),
        entry: {
          action: "fixed",
          gate,
          run,
          text: "a test proved the fix, and a run as long as the bug needed was clean",
        },
      });
    }
  }

  private held(run: string, side: Side): HeldTrial {
    const [row = {}] = this.all(
      `SELECT state, verdict, options, labels, report, account FROM runs
       LEFT JOIN reports ON reports.run = id LEFT JOIN accounts ON accounts.run = id WHERE id = ?`,
      run,
    );
    const parse = <T>(column: string): T | undefined => JSON.parse((row[column] ?? "null") as string) ?? undefined;
    const { coverage, reason, doubt, warnings = [] } = parse<Partial<Report>>("report") ?? {};
    return {
      run,
      side,
      sealed: row.state === "sealed",
      verdict: (row.verdict ?? "unknown") as RunVerdict,
      reason,
      doubt,
      warnings,
      coverage,
      options: parse("options") ?? {},
      subject: parse<RunRecord["labels"]>("labels")?.subject,
      account: parse<Account>("account"),
      findings: this.findings.ofRun(run).map(({ state: _state, ruling: _ruling, ...finding }) => finding),
    };
  }
}

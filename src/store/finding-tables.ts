/** The queries for findings. A run's are filed in the transaction that saves its verdict, so a kill loses none. */

import type { Report } from "../../checkers/engine/report.ts";
import type { Account } from "../contracts/account.ts";
import type {
  AuditEntry,
  Excerpt,
  Exhibit,
  Finding,
  FindingDetail,
  FindingRecord,
  FindingState,
  RunFinding,
} from "../contracts/findings.ts";
import { type Page, Queries } from "./queries.ts";
import type { RunRecord } from "./records.ts";
import { type Sighting, sightingsOf } from "./sightings.ts";
import { type Act, act, type Change, type Conflict, opened, shown } from "./transitions.ts";

export interface FindingFilter extends Page {
  readonly state?: FindingState;
  readonly run?: string;
}

const LATEST = 20;

export class FindingTables extends Queries {
  /** Counts the entries written, by which a caller can tell that something has changed. */
  changes = 0;

  /** Files what the store has of the run. To do it again adds nothing. */
  file(run: RunRecord): void {
    const [report] = this.parsed<Report>("SELECT report FROM reports WHERE run = ?", run.id);
    const [account] = this.parsed<Account>("SELECT account FROM accounts WHERE run = ?", run.id);
    const wasUnfiled = this.run("DELETE FROM unfiled WHERE run = ?", run.id) > 0;
    const seenAt = new Date(wasUnfiled ? run.updatedAt : Date.now()).toISOString();
    for (const { causes = [], ...sighting } of sightingsOf(run, report, account)) {
      const { id, exhibit } = sighting;
      // If it is a bug of its own, it is filed once it shows without its cause, or that has been ruled on.
      if (!this.record(id) && causes.some((cause) => !this.record(cause)?.ruling)) continue;
      const isNew = this.run("INSERT OR IGNORE INTO occurrences VALUES (?, ?)", run.id, id) > 0;
      const isFresh = isNew && this.count(sighting, run, seenAt) !== "seen";
      const held = this.exhibit(id);
      if (held?.run === run.id) this.putExhibit(id, { ...exhibit, excerpt: held.excerpt });
      else if (isFresh || (isNew && this.serialOf(held!.run) === undefined)) this.putExhibit(id, exhibit);
    }
  }

  /** The runs from before the store had findings, oldest first. */
  unfiled(limit: number): string[] {
    return this.all("SELECT run FROM unfiled ORDER BY serial LIMIT ?", limit).map(({ run }) => run as string);
  }

  act(id: string, asked: Act): FindingRecord | Conflict | undefined {
    this.expireLeases();
    const finding = this.record(id);
    const change = finding && act(finding, asked, new Date());
    if (!change || "conflict" in change) return change;
    this.apply(change);
    return change.finding;
  }

  overdue(): FindingRecord[] {
    const sql = "SELECT finding FROM findings WHERE state = 'claimed' AND finding ->> '$.claim.expiresAt' <= ?";
    return this.parsed(sql, new Date().toISOString());
  }

  expireLeases(): void {
    for (const finding of this.overdue()) {
      this.apply({ finding: opened(finding), entry: { action: "expired", agent: finding.claim!.agent } });
    }
  }

  /** The one way in which a finding is written. */
  apply({ finding, entry }: Change): void {
    const { id, state } = finding;
    const json = JSON.stringify(finding);
    if (this.run("UPDATE findings SET state = ?, finding = ? WHERE id = ?", state, json, id) === 0) {
      this.run("INSERT INTO findings (id, state, finding) VALUES (?, ?, ?)", id, state, json);
    }
    const whole: AuditEntry = { at: new Date().toISOString(), state, ...entry };
    const sql = "INSERT INTO audit SELECT ?1, coalesce(max(serial), 0) + 1, ?2, ?3 FROM audit WHERE finding = ?1";
    this.run(sql, id, entry.action, JSON.stringify(whole));
    this.changes++;
  }

  record(id: string): FindingRecord | undefined {
    return this.parsed<FindingRecord>("SELECT finding FROM findings WHERE id = ?", id)[0];
  }

  detail(id: string): FindingDetail | undefined {
    const finding = this.record(id);
    const latest = (actions: string): AuditEntry[] => {
      const sql = `SELECT entry FROM audit WHERE finding = ? AND action IN (${actions}) ORDER BY serial DESC LIMIT ?`;
      return this.parsed(sql, id, LATEST);
    };
    const runs = latest("'filed', 'seen', 'reopened'").map(({ run }) => run!);
    return finding && { ...shown(finding), runs, notes: latest("'noted'") };
  }

  /** Newest first. */
  list({ state, run, ...page }: FindingFilter): { findings: Finding[]; next?: number } {
    const { items, next } = this.page<FindingRecord>(
      `SELECT serial, finding FROM findings WHERE state = coalesce(?1, state)
       AND (?2 IS NULL OR id IN (SELECT finding FROM occurrences WHERE run = ?2))
       AND serial < ?3 ORDER BY serial DESC LIMIT ?4`,
      page,
      state ?? null,
      run ?? null,
    );
    return { findings: items.map(shown), next };
  }

  /** Newest first. */
  audit(id: string, page: Page): { items: AuditEntry[]; next?: number } {
    const sql = "SELECT serial, entry FROM audit WHERE finding = ? AND serial < ? ORDER BY serial DESC LIMIT ?";
    return this.page(sql, page, id);
  }

  ofRun(run: string): RunFinding[] {
    const sql = "SELECT f.finding FROM occurrences o JOIN findings f ON f.id = o.finding WHERE run = ? ORDER BY serial";
    return this.parsed<Finding>(sql, run).map(({ id, signature, state, ruling }) => ({ id, signature, state, ruling }));
  }

  exhibit(id: string): Exhibit | undefined {
    return this.parsed<Exhibit>("SELECT exhibit FROM exhibits WHERE finding = ?", id)[0];
  }

  /** The findings whose briefs draw on the run. */
  exhibitedIn(run: string): string[] {
    const sql = "SELECT finding FROM occurrences JOIN exhibits USING (run, finding) WHERE run = ?";
    return this.all(sql, run).map(({ finding }) => finding as string);
  }

  putExcerpt(id: string, run: string, excerpt: Excerpt): void {
    const held = this.exhibit(id);
    if (held?.run === run) this.putExhibit(id, { ...held, excerpt });
  }

  private putExhibit(id: string, exhibit: Exhibit): void {
    this.run("REPLACE INTO exhibits VALUES (?, ?, ?)", id, exhibit.run, JSON.stringify(exhibit));
  }

  private count(
    { exhibit: _exhibit, id, signature, ...rest }: Sighting,
    run: RunRecord,
    at: string,
  ): AuditEntry["action"] {
    const known = this.record(id);
    const action = !known ? "filed" : this.isRecurrence(known, run) ? "reopened" : "seen";
    const base = known ?? { id, signature, state: "open" as const, occurrences: 0, ...rest, firstSeenAt: at };
    const finding = { ...base, occurrences: base.occurrences + 1, lastSeenAt: at, lastRun: run.id };
    this.apply({ finding: action === "reopened" ? opened(finding) : finding, entry: { action, run: run.id } });
    return action;
  }

  /** A run that began before the fix, or that a gate made to show the bug, tested what had not been fixed. */
  private isRecurrence({ fixedAfter }: FindingRecord, { id, labels }: RunRecord): boolean {
    if (fixedAfter === undefined) return false;
    const [trial] = this.all("SELECT side FROM trials WHERE gate = ? AND run = ?", labels.gate ?? null, id);
    return trial ? trial.side === "post" : this.serialOf(id)! > fixedAfter;
  }

  private serialOf(run: string): number | undefined {
    return this.all("SELECT serial FROM runs WHERE id = ?", run)[0]?.serial as number | undefined;
  }
}

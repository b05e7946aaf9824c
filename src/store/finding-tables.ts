/** The queries for findings, their trails and their exhibits. */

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
import { type Act, act, type Change, type Conflict, opened, shown } from "./transitions.ts";

export interface FindingFilter extends Page {
  readonly state?: FindingState;
  readonly run?: string;
  /** The label `campaign` of a run that showed it. */
  readonly campaign?: string;
}

const LATEST = 20;

export class FindingTables extends Queries {
  /** Counts the entries written, by which a caller can tell that something has changed. */
  changes = 0;

  act(id: string, asked: Act): FindingRecord | Conflict | undefined {
    this.expireLeases();
    const finding = this.record(id);
    const sql = "SELECT count(*) AS count FROM audit WHERE finding = ? AND action = 'proposed'";
    const proposed = this.all(sql, id)[0]!.count as number;
    const change = finding && act(finding, asked, { now: new Date(), lastRun: this.lastSerial(), proposed });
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

  /** For what needs no entry in the trail. */
  put(finding: FindingRecord): void {
    const { id, state, family = id } = finding;
    const json = JSON.stringify(finding);
    if (this.run("UPDATE findings SET state = ?, finding = ? WHERE id = ?", state, json, id) === 0) {
      this.run("INSERT INTO findings (id, state, family, finding) VALUES (?, ?, ?, ?)", id, state, family, json);
    }
  }

  apply({ finding, entry }: Change): void {
    const { id, state } = finding;
    this.put(finding);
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
    return finding && { ...shown(finding), runs, notes: latest("'noted'"), fixes: latest("'fixed'") };
  }

  /** Newest first. */
  list({ state, run, campaign, ...page }: FindingFilter): { findings: Finding[]; next?: number } {
    const { items, next } = this.page<FindingRecord>(
      `SELECT serial, finding FROM findings WHERE state = coalesce(?1, state)
       AND (?2 IS NULL OR id IN (SELECT finding FROM occurrences WHERE run = ?2))
       AND (?3 IS NULL OR id IN (
         SELECT o.finding FROM occurrences o JOIN runs ON runs.id = o.run WHERE labels ->> '$.campaign' = ?3))
       AND serial < ?4 ORDER BY serial DESC LIMIT ?5`,
      page,
      state ?? null,
      run ?? null,
      campaign ?? null,
    );
    return { findings: items.map(shown), next };
  }

  /** Newest first. */
  audit(id: string, page: Page): { items: AuditEntry[]; next?: number } {
    const sql = "SELECT serial, entry FROM audit WHERE finding = ? AND serial < ? ORDER BY serial DESC LIMIT ?";
    return this.page(sql, page, id);
  }

  ofRun(run: string): RunFinding[] {
    const sql = `SELECT f.finding, times, standing FROM occurrences o JOIN findings f ON f.id = o.finding
      WHERE run = ? ORDER BY serial`;
    return this.all(sql, run).map(({ finding, times, standing }) => {
      const { id, signature, state, ruling, traits }: Finding = JSON.parse(finding as string);
      const then = {
        ...(standing === "expected" && { excused: true }),
        ...(standing === "fixed" && { wasFixed: true }),
      };
      return { id, signature, state, ruling, traits, count: (times as number | null) ?? undefined, ...then };
    });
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

  putExhibit(id: string, exhibit: Exhibit): void {
    this.run("REPLACE INTO exhibits VALUES (?, ?, ?)", id, exhibit.run, JSON.stringify(exhibit));
  }

  /** Oldest first. */
  family(id: string): FindingRecord[] {
    return this.parsed("SELECT finding FROM findings WHERE family = ? ORDER BY serial", id);
  }

  /** The finding itself, or the one that took it in. */
  surviving(finding: FindingRecord): FindingRecord {
    let survivor = finding;
    while (survivor.mergedInto) survivor = this.record(survivor.mergedInto)!;
    return survivor;
  }

  /** The signatures under which a run of the subject may show what is ruled `expected`. */
  expected(subject: string | undefined): string[] {
    const ruled = this.parsed<FindingRecord>("SELECT finding FROM findings WHERE state IN ('expected', 'merged')");
    const own = ruled.filter((one) => one.subject === subject && this.surviving(one).state === "expected");
    return [...new Set(own.flatMap(({ signature, shownAs = [] }) => [signature, ...shownAs]))];
  }

  awaitingClosing(): FindingRecord[] {
    return this.parsed(
      `SELECT finding FROM findings WHERE state IN ('open', 'claimed') AND finding -> '$.proof' IS NOT NULL`,
    );
  }

  /** Of the newest run. */
  lastSerial(): number {
    return this.all("SELECT coalesce(max(seq), 0) AS last FROM sqlite_sequence WHERE name = 'runs'")[0]!.last as number;
  }

  serialOf(run: string): number | undefined {
    return this.all("SELECT serial FROM runs WHERE id = ?", run)[0]?.serial as number | undefined;
  }
}

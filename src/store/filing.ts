/**
 * Files what a run shows. That is done in the transaction that saves its verdict, unless its account promises
 * diagnoses: that transaction then puts it down for later, so a kill loses no finding either way.
 */

import { isDeepStrictEqual } from "node:util";
import type Database from "libsql";
import type { Report } from "../../checkers/engine/report.ts";
import type { Account, Onset } from "../contracts/account.ts";
import { type AuditEntry, awaitsClosing, type FindingRecord } from "../contracts/findings.ts";
import { areKin } from "../contracts/symptoms.ts";
import { isAnotherBuild } from "../gate/change.ts";
import { learnt, memberFor } from "./families.ts";
import type { FindingTables } from "./finding-tables.ts";
import { Queries } from "./queries.ts";
import type { RunRecord } from "./records.ts";
import { idOf, type Sighting, sightingsOf, typeOf } from "./sightings.ts";
import { opened, unproved } from "./transitions.ts";

/** Longer than a run takes to gather its evidence and see whether the damage lasts. */
const DIAGNOSIS_MILLIS = 15 * 60_000;

export class Filing extends Queries {
  private readonly findings: FindingTables;

  constructor(db: Database.Database, findings: FindingTables) {
    super(db);
    this.findings = findings;
  }

  /** To do it again adds nothing. */
  file(run: RunRecord): void {
    const account = this.account(run.id);
    if (!account?.diagnosing || run.verdict !== "invalid" || run.state === "stalled") {
      this.run("DELETE FROM unfiled WHERE run = ? AND due > 0", run.id);
      this.fileNow(run);
      return;
    }
    // A run that goes on past its anomalies may be hours from its end. If it dies, it stalls or is sealed.
    const due = run.state === "open" ? Number.MAX_SAFE_INTEGER : Date.now() + DIAGNOSIS_MILLIS;
    this.run("REPLACE INTO unfiled VALUES (?, ?, ?)", run.id, this.findings.serialOf(run.id)!, due);
    this.take(run, sightingsOf(run, undefined, account), new Date());
  }

  fileNow(run: RunRecord): void {
    const wasUnfiled = this.run("DELETE FROM unfiled WHERE run = ?", run.id) > 0;
    this.take(run, this.sightings(run), new Date(wasUnfiled ? run.updatedAt : Date.now()));
  }

  /** The runs from before the store had findings, and those whose diagnoses never came, oldest first. */
  overdue(limit: number): string[] {
    const sql = "SELECT run FROM unfiled WHERE due <= ? ORDER BY serial LIMIT ?";
    return this.all(sql, Date.now(), limit).map(({ run }) => run as string);
  }

  isWaiting(run: string): boolean {
    return this.all("SELECT run FROM unfiled WHERE run = ?", run).length > 0;
  }

  sightings(run: RunRecord): Sighting[] {
    const [report] = this.parsed<Report>("SELECT report FROM reports WHERE run = ?", run.id);
    return sightingsOf(run, report, this.account(run.id));
  }

  /** The finding on record that it belongs to, before any merge. */
  memberFor(sighting: Sighting, run: RunRecord): FindingRecord | undefined {
    const [gate] = this.all("SELECT finding FROM gates WHERE id = ?", run.labels.gate ?? null);
    const favoured = [gate?.finding as string | undefined, ...this.findings.ofRun(run.id).map(({ id }) => id)];
    return memberFor([...this.findings.family(sighting.family), ...this.kinOf(sighting)], sighting, favoured);
  }

  /** One bug shows as several related types: a stale read as any cycle, and a list that lacks its end later has a hole. */
  private kinOf(sighting: Sighting): FindingRecord[] {
    const sql = "SELECT finding FROM findings WHERE finding ->> '$.traits.state' = ? ORDER BY serial";
    const { model } = sighting.exhibit;
    return this.parsed<FindingRecord>(sql, sighting.traits.state ?? null).filter(
      (other) =>
        other.subject === sighting.subject &&
        other.signature.startsWith(`${model}:`) &&
        isDeepStrictEqual(other.promised, sighting.promised) &&
        typeOf(other) !== typeOf(sighting) &&
        areKin(model, typeOf(other), typeOf(sighting)),
    );
  }

  private take(run: RunRecord, sightings: readonly Sighting[], at: Date): void {
    const { findings } = this;
    const isRuled = (family: string): boolean => findings.family(family).some((one) => findings.surviving(one).ruling);
    const counts = new Map<string, number>();
    for (const sighting of sightings) {
      const known = this.memberFor(sighting, run);
      // If it is a bug of its own, it is filed once it shows without its cause, or that has been ruled on.
      if (!known && !sighting.causes.every(isRuled)) continue;
      const member = withSighting(known ?? this.newFinding(sighting, at), sighting);
      findings.put(member);
      const finding = findings.surviving(member);
      const { id } = finding;
      const isNew = this.run("INSERT OR IGNORE INTO occurrences VALUES (?, ?, 0, ?)", run.id, id, finding.state) > 0;
      const isFirst = !counts.has(id);
      counts.set(id, (counts.get(id) ?? 0) + sighting.count);
      this.run("UPDATE occurrences SET times = ? WHERE run = ? AND finding = ?", counts.get(id)!, run.id, id);
      if (!isFirst) continue;
      const isFresh = isNew && this.count(finding, known === undefined, run, sighting, at) !== "seen";
      findings.put(needing(findings.record(id)!, sighting.onset));
      const held = findings.exhibit(id);
      if (held?.run === run.id) findings.putExhibit(id, { ...sighting.exhibit, excerpt: held.excerpt });
      else if (isFresh || (isNew && findings.serialOf(held!.run) === undefined))
        findings.putExhibit(id, sighting.exhibit);
      if (!isFresh) this.disprove(findings.record(id)!, run, held?.account, sighting.exhibit.account);
    }
  }

  private newFinding(
    { family, signature, kind, subject, promised, traits, exhibit }: Sighting,
    at: Date,
  ): FindingRecord {
    const isFirst = this.findings.family(family).length === 0;
    const [seenAt, lastRun] = [at.toISOString(), exhibit.run];
    return {
      id: isFirst ? family : idOf([family, traits.damage ?? null, traits.state ?? null]),
      ...(!isFirst && { family }),
      signature,
      state: "open",
      occurrences: 0,
      kind,
      subject,
      promised,
      firstSeenAt: seenAt,
      lastSeenAt: seenAt,
      lastRun,
      test: exhibit.account?.test,
    };
  }

  private count(
    known: FindingRecord,
    isFiled: boolean,
    run: RunRecord,
    seen: Sighting,
    at: Date,
  ): AuditEntry["action"] {
    const action = isFiled ? "filed" : this.isSince(known.fixedAfter, run) ? "reopened" : "seen";
    const finding = { ...known, occurrences: known.occurrences + 1, lastSeenAt: at.toISOString(), lastRun: run.id };
    const test = finding.test ?? seen.exhibit.account?.test;
    this.findings.apply({
      finding: { ...(action === "reopened" ? opened(finding) : finding), test },
      entry: { action, run: run.id },
    });
    return action;
  }

  /** The old build is bound to show the bug still. */
  private disprove(finding: FindingRecord, run: RunRecord, was: Account | undefined, is: Account | undefined): void {
    if (!awaitsClosing(finding) || !this.isSince(finding.provedAfter, run) || !was || !is?.programs) return;
    if (!isAnotherBuild(was, is)) return;
    this.findings.apply({ finding: unproved(finding), entry: { action: "disproved", run: run.id } });
  }

  /** A run that began before a fix, or that a gate made to show the bug, tested what had not been fixed. */
  private isSince(serial: number | undefined, { id, labels }: RunRecord): boolean {
    if (serial === undefined) return false;
    const [trial] = this.all("SELECT side FROM trials WHERE gate = ? AND run = ?", labels.gate ?? null, id);
    return trial ? trial.side === "post" : this.findings.serialOf(id)! > serial;
  }
}

function withSighting(finding: FindingRecord, sighting: Sighting): FindingRecord {
  const { signature, shownAs } = sighting;
  const others = [...new Set([...(finding.shownAs ?? []), signature, ...shownAs])].filter(
    (one) => one !== finding.signature,
  );
  return { ...finding, ...learnt(finding, sighting), ...(others.length > 0 && { shownAs: others }) };
}

export function needing(finding: FindingRecord, onset: Onset | undefined): FindingRecord {
  if (!onset) return finding;
  const { durationMs, faults } = finding.needs ?? onset;
  return {
    ...finding,
    needs: { durationMs: Math.max(durationMs, onset.durationMs), faults: Math.max(faults, onset.faults) },
  };
}

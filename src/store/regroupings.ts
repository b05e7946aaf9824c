/** Carries out what the operator decides: to merge or split a finding, at once or on a proposal. */

import type Database from "libsql";
import { TRAITS, type Traits } from "../contracts/account.ts";
import type { FindingRecord, Regrouping } from "../contracts/findings.ts";
import { regroupingText } from "../report/finding-words.ts";
import { type Filing, needing } from "./filing.ts";
import type { FindingTables } from "./finding-tables.ts";
import { Queries } from "./queries.ts";
import { idOf, type Sighting } from "./sightings.ts";
import type { Tables } from "./tables.ts";
import { type Change, type Conflict, opened } from "./transitions.ts";

export interface Decision {
  readonly id: string;
  readonly number: number;
  readonly accept: boolean;
  readonly by: string;
  readonly reason?: string;
}

export interface Order {
  readonly id: string;
  readonly regrouping: Regrouping;
  readonly by: string;
  readonly reason: string;
}

/** A trait that some of a finding's sightings have and others lack, and how many runs have it. */
export interface Split {
  readonly trait: keyof Traits;
  readonly value: string;
  readonly runs: number;
}

type Entry = Pick<Change["entry"], "by" | "text">;

/** Each is read again, in one transaction. Older ones stay where they are. */
const MAX_SORTED_RUNS = 200;

export class Regroupings extends Queries {
  private readonly tables: Tables;
  private readonly findings: FindingTables;
  private readonly filing: Filing;

  constructor(db: Database.Database, tables: Tables, findings: FindingTables, filing: Filing) {
    super(db);
    this.tables = tables;
    this.findings = findings;
    this.filing = filing;
  }

  /** Gives the finding that took this one in, or that was split off. After a rejection, it gives this one. */
  decide({ id, number, accept, by, reason }: Decision): FindingRecord | Conflict | undefined {
    const known = this.findings.record(id);
    const proposal = known?.proposals?.find((one) => one.number === number);
    if (!known || !proposal) return known && { conflict: `the finding has no proposal ${number} that waits` };
    const waiting = known.proposals!.filter((one) => one !== proposal);
    const finding = { ...known, proposals: waiting.length > 0 ? waiting : undefined };
    const entry = { by, text: `${regroupingText(proposal)}: ${reason ?? proposal.reason}` };
    if (accept) return this.carryOut(finding, proposal, entry);
    this.findings.apply({ finding, entry: { action: "rejected", ...entry } });
    return finding;
  }

  /** The finding must exist. */
  regroup({ id, regrouping, by, reason }: Order): FindingRecord | Conflict {
    const finding = this.findings.record(id)!;
    if (finding.mergedInto) return { conflict: `the finding is merged into ${finding.mergedInto}` };
    return this.carryOut(finding, regrouping, { by, text: `${regroupingText(regrouping)}: ${reason}` });
  }

  splits(id: string): Split[] {
    const byRun = this.sightingsOf(this.findings.record(id)!).map(({ own }) => own.map(({ traits }) => traits));
    return TRAITS.flatMap((trait) => {
      const values = new Set(byRun.flat().map((traits) => traits[trait]));
      const runsWith = (value: string): number =>
        byRun.filter((own) => own.some((traits) => traits[trait] === value)).length;
      return [...values].flatMap((value) =>
        value === undefined || values.size < 2 ? [] : { trait, value, runs: runsWith(value) },
      );
    });
  }

  private carryOut(finding: FindingRecord, regrouping: Regrouping, entry: Entry): FindingRecord | Conflict {
    return regrouping.into === undefined
      ? this.split(finding, regrouping, entry)
      : this.merge(finding, regrouping.into, entry);
  }

  private merge(finding: FindingRecord, into: string, entry: Entry): FindingRecord | Conflict {
    const { findings } = this;
    const target = findings.surviving(findings.record(into)!);
    if (target.id === finding.id) return { conflict: `${into} is merged into this finding already` };
    if (target.state === "fixed" && finding.state !== "fixed") {
      return {
        conflict: `${target.id} is fixed and this one is not; open that one first, or pass a gate with this one`,
      };
    }
    const added = this.run("UPDATE OR IGNORE occurrences SET finding = ? WHERE finding = ?", target.id, finding.id);
    this.run("DELETE FROM occurrences WHERE finding = ?", finding.id);
    const merged = { ...opened(finding), state: "merged" as const, mergedInto: target.id, proposals: undefined };
    const grown = { ...needing(target, finding.needs), occurrences: target.occurrences + added };
    findings.apply({ finding: merged, entry: { action: "merged", ...entry } });
    findings.apply({ finding: grown, entry: { action: "merged", by: entry.by, text: `it took in ${finding.id}` } });
    return grown;
  }

  private split(finding: FindingRecord, { trait, value }: Regrouping, entry: Entry): FindingRecord | Conflict {
    const { findings } = this;
    const { family = finding.id, signature, kind, subject, promised, test } = finding;
    const traits: Traits = { ...finding.traits, [trait!]: value };
    const id = idOf([family, Object.entries(traits).sort()]);
    const sorted = this.sightingsOf(finding).map(({ run, own }) => ({
      run,
      going: own.filter((one) => one.traits[trait!] === value),
      staying: own.filter((one) => one.traits[trait!] !== value),
    }));
    const moved = sorted.filter(({ going }) => going.length > 0);
    const stayer = sorted.find(({ staying }) => staying.length > 0)?.staying[0];
    if (moved.length === 0 || !stayer || findings.record(id)) {
      return {
        conflict: `a split needs sightings both with ${trait}=${value} and without, in runs that the service holds`,
      };
    }
    const now = new Date().toISOString();
    const dates = { firstSeenAt: now, lastSeenAt: now, lastRun: moved[0]!.run };
    let child: FindingRecord = {
      id,
      family,
      signature,
      state: "open",
      occurrences: 0,
      kind,
      subject,
      promised,
      traits,
      test,
      ...dates,
    };
    let { occurrences } = finding;
    for (const { run, going, staying } of moved.toReversed()) {
      const times = going.reduce((sum, { count }) => sum + count, 0);
      this.run("INSERT INTO occurrences VALUES (?, ?, ?, 'open')", run, id, times);
      if (staying.length === 0)
        occurrences -= this.run("DELETE FROM occurrences WHERE run = ? AND finding = ?", run, finding.id);
      child = { ...needing(child, going[0]!.onset), occurrences: child.occurrences + 1 };
      findings.apply({ finding: child, entry: { action: child.occurrences === 1 ? "filed" : "seen", run } });
    }
    findings.putExhibit(id, moved[0]!.going[0]!.exhibit);
    if (findings.exhibit(finding.id)!.traits?.[trait!] === value) findings.putExhibit(finding.id, stayer.exhibit);
    findings.apply({ finding: child, entry: { action: "split", by: entry.by, text: `from ${finding.id}` } });
    findings.apply({
      finding: { ...finding, occurrences },
      entry: { action: "split", ...entry, text: `${id}: ${entry.text}` },
    });
    return child;
  }

  /** Newest first. */
  private sightingsOf({ id }: FindingRecord): { run: string; own: Sighting[] }[] {
    const sql = "SELECT run FROM occurrences JOIN runs ON id = run WHERE finding = ? ORDER BY serial DESC LIMIT ?";
    return this.all(sql, id, MAX_SORTED_RUNS).map((row) => {
      const run = this.tables.record(row.run as string);
      return {
        run: run.id,
        own: this.filing.sightings(run).filter((one) => this.filing.memberFor(one, run)?.id === id),
      };
    });
  }
}

/** Decides levels, sharing the work among them. A level is broken by an anomaly that it forbids, or else proved. */

import { invariant } from "../../../../histories/errors.ts";
import type { CheckInput } from "../../../engine/input.ts";
import { Anomalies, type Verdict } from "../../../engine/report.ts";
import {
  type AnomalyType,
  DATA_ORDER,
  ORDERS,
  type Order,
  parseType,
  REAL_TIME_ORDER,
  SESSION_ORDER,
} from "../spec/anomaly-types.ts";
import {
  exactLevel,
  type Family,
  forbids,
  LEVELS,
  type Level,
  PER_KEY,
  strongestOf,
  weakestOf,
} from "../spec/levels.ts";
import { typeWithGap } from "../spec/monotone.ts";
import type { RegisterOptions } from "../spec/options.ts";
import { addPrefixes, Causality } from "./causal.ts";
import type { CycleKind } from "./cycle.ts";
import { CycleSearch } from "./cycle-search.ts";
import { stageOf } from "./cycle-stages.ts";
import { orderMask, WW } from "./dependency-graph.ts";
import { Evidence } from "./evidence.ts";
import { Executions, type Finding, hasChoices, type Inquiry, inquiriesFor } from "./executions.ts";
import { hintedPairs } from "./hints.ts";
import { atomicPathOfSight, atomicSightings } from "./read-atomic.ts";
import { scheduleOf } from "./scheduler.ts";
import { type DataType, readHistory, type Transactions } from "./transactions.ts";
import { type WriteOrderResult, WriteOrders } from "./write-orders.ts";

/** The mildest cycle that each family forbids. */
const MILDEST_CYCLE: Record<Family, CycleKind> = {
  "read-uncommitted": "G0",
  "read-committed": "G1c",
  "read-atomic": "G1c",
  "causal-cerone": "G1c",
  prefix: "G1c",
  "parallel-snapshot-isolation": "G-single-item",
  "snapshot-isolation": "G-nonadjacent-item",
  "repeatable-read": "G2-item",
  serializable: "G2-item",
  [PER_KEY]: "G2-item",
};

/** The families that only a search for an execution decides, each with the one to decide first, for its plainer anomalies. */
const SEARCHED: Partial<Record<Family, Family>> = {
  prefix: "causal-cerone",
  "parallel-snapshot-isolation": "read-atomic",
  [PER_KEY]: "serializable",
};

/** The families that an order of the writes proves. */
const ORDERED: readonly Family[] = ["snapshot-isolation", "repeatable-read", "serializable"];

export const EXCUSED = "values may repeat, so a missing transaction could explain what seems to be an anomaly";
const UNTOLD = "the search found that no execution exists, but its cases are too many to make a witness of";

/** The default budget of a search: this much, and more for each read and write. */
const BASE_STEPS = 1e9;
const STEPS_PER_OPERATION = 1000;
/** A try at a stronger level, which would prove the one asked for, gets this share of the budget. */
export const SHORTCUT_SHARE = 0.25;
/** Once that one is known to hold, the try can only add to the report's list of levels. */
const EXTRA_SHARE = 0.01;

export function budgetOf({ options }: CheckInput, txns: Transactions): number {
  return options.maxSteps ?? BASE_STEPS + STEPS_PER_OPERATION * txns.key.length;
}

export class Analysis {
  readonly anomalies = new Anomalies();
  readonly evidence: Evidence;
  readonly cycles: CycleSearch;
  readonly warnings = new Set<string>();
  /** The levels that were worked on and are still open, each with why. */
  readonly reasons = new Map<Level, string>();
  private readonly input: CheckInput;
  private readonly maxSteps: number;
  private readonly proved = new Set<Level>();
  /** The levels that the first `typesWeighed` anomaly types break. */
  private readonly broken = new Set<Level>();
  private typesWeighed = 0;
  private readonly tried = new Set<Level>();
  private readonly answers = new Map<string, WriteOrderResult>();
  private writeOrders: WriteOrders | undefined;
  /** Whether a schedule was found, by whether it takes snapshots and the order that it keeps. */
  private readonly schedules = new Map<string, boolean>();
  private executions: Executions | undefined;
  private readonly findings = new Map<string, Finding>();
  private readonly hasChoices: boolean;
  private hasPrefixes = false;
  private hasStrayCycle: boolean | undefined;

  constructor(input: CheckInput, dataType: DataType) {
    this.input = input;
    input.progress("reading transactions");
    const txns = readHistory(input.values, input.operations, dataType);
    this.evidence = new Evidence(txns, this.anomalies, input.progress);
    this.cycles = new CycleSearch(this.evidence, this.anomalies);
    this.maxSteps = budgetOf(input, this.evidence.txns);
    this.hasChoices = hasChoices(this.evidence.versions);
  }

  typeOf(name: string): AnomalyType {
    return this.input.operations.gap >= 0 ? typeWithGap(name, this.evidence.versions.isPlain) : parseType(name);
  }

  verdict(level: Level): Verdict {
    for (const name of this.anomalies.types.slice(this.typesWeighed)) {
      const type = this.typeOf(name);
      for (const other of LEVELS) if (!this.broken.has(other) && forbids(other, type)) this.broken.add(other);
      this.typesWeighed++;
    }
    if (this.broken.has(level)) return "invalid";
    return this.proved.has(level) ? "valid" : "unknown";
  }

  decide(level: Level): void {
    if (this.tried.has(level) || this.proved.has(level)) return;
    this.tried.add(level);
    if (!level.family) this.decideByNeighbours(level);
    else if (level.order <= this.strongestOrder) this.decideExactly(level, level.family);
    else {
      this.decide(
        level.family === PER_KEY ? exactLevel("serializable", DATA_ORDER) : exactLevel(level.family, SESSION_ORDER),
      );
      this.reasons.set(level, "the history has completions only, so it has no real-time order to check");
    }
  }

  /** Decides the weaker levels that components alone, or nearly so, can. The cycle search has been done for them. */
  decideCheapLevelsBelow(level: Level): void {
    if (this.hasChoices) return;
    const cheap: (Family | undefined)[] = ["read-uncommitted", "read-committed"];
    if (this.evidence.versions.lists) cheap.push("snapshot-isolation", "repeatable-read", "serializable");
    for (const weaker of LEVELS) {
      const worthIt = level.implies.has(weaker) && cheap.includes(weaker.family) && weaker.order <= this.strongestOrder;
      if (worthIt && this.verdict(weaker) === "unknown") this.decide(weaker);
    }
  }

  private get strongestOrder(): Order {
    return this.input.operations.hasRealTime ? REAL_TIME_ORDER : SESSION_ORDER;
  }

  /** Whether the level can no longer be proved: it is broken, or would be but for a gap. */
  private isLost(level: Level): boolean {
    if (this.verdict(level) === "invalid") return true;
    if (this.evidence.versions.isPlain || level.order === REAL_TIME_ORDER) return false;
    const doubted = this.anomalies.types.find((name) => forbids(level, parseType(name)));
    if (doubted) this.reasons.set(level, EXCUSED);
    return doubted !== undefined;
  }

  private decideByNeighbours(level: Level): void {
    const exact = LEVELS.filter(({ family }) => family);
    const above = weakestOf(exact.filter((other) => other.implies.has(level)));
    for (const other of [...above, ...strongestOf(exact.filter((other) => level.implies.has(other)))])
      this.decide(other);
    const names = above.map(({ name }) => name).join(" or ");
    this.reasons.set(
      level,
      `no anomaly that it forbids was found, but only ${names} would prove it, and that was not shown`,
    );
  }

  private decideExactly(level: Level, family: Family): void {
    this.input.progress(`deciding ${level.name}`);
    if (this.provesAtOnce(level, family)) return;
    this.cycles.search(MILDEST_CYCLE[family], family === PER_KEY ? DATA_ORDER : level.order);
    if (this.isLost(level)) return;
    if (SEARCHED[family]) {
      this.decide(exactLevel(SEARCHED[family], DATA_ORDER));
      this.search(level, family);
    } else if (family === "read-atomic") this.decideReadAtomic(level);
    else if (family === "causal-cerone") this.decideCausal(level);
    else if (family === "read-uncommitted" && this.mayHideWriteCycle(level.order)) {
      this.reasons.set(
        level,
        "reads of a list disagree on the order of committed appends, and some of those orders make a write cycle",
      );
    } else if (family === "read-uncommitted") this.prove(level);
    else if (this.hasChoices) this.search(level, family);
    else if (family === "read-committed") this.prove(level);
    // Unread appends can follow any serial order. Only snapshots can be at odds with them.
    else if (this.evidence.versions.lists && family !== "snapshot-isolation") this.prove(level);
    else this.decideWriteOrders(level, family);
  }

  /** Most histories of registers have an order that keeps real time, and that rules out every cycle with no graph. */
  private provesAtOnce(level: Level, family: Family): boolean {
    if (this.hasChoices || this.hasHints || !ORDERED.includes(family) || this.isLost(level)) return false;
    if (!this.isScheduled(family === "snapshot-isolation", REAL_TIME_ORDER)) return false;
    this.prove(exactLevel(family, REAL_TIME_ORDER));
    return true;
  }

  /** Where many transactions overlap, a serial order is easier to find, and it is one of snapshots too. */
  private isScheduled(snapshots: boolean, order: Order): boolean {
    const { versions } = this.evidence;
    if (versions.lists || !versions.txns.operations.hasRealTime) return false;
    const id = `${snapshots} ${order}`;
    if (!this.schedules.has(id))
      this.schedules.set(id, scheduleOf(versions, snapshots, order, SHORTCUT_SHARE * this.maxSteps) !== undefined);
    return this.schedules.get(id)! || (snapshots && this.isScheduled(false, order));
  }

  private get hasHints(): boolean {
    const { versionOrder, commitTimeField }: RegisterOptions = this.input.options;
    return (versionOrder ?? commitTimeField) !== undefined;
  }

  /** Cycles are sought in the order of each list's longest read. This tries those of the reads that disagree too. */
  private mayHideWriteCycle(order: Order): boolean {
    if (!this.evidence.versions.lists?.strays.length) return false;
    // Nearly always there is none with the strongest order, which spares a pass for each lesser one.
    this.hasStrayCycle ??= this.straysMakeCycle(this.strongestOrder);
    return this.hasStrayCycle && (order === this.strongestOrder || this.straysMakeCycle(order));
  }

  private straysMakeCycle(order: Order): boolean {
    const { txns, lists, committed } = this.evidence.versions;
    const graph = this.evidence.graphWith(order);
    const { edgeCount } = graph;
    let previous = -1;
    for (const append of lists!.strays) {
      const txn = append < 0 ? -1 : txns.owner[append]!;
      if (txn >= 0 && !committed[txn]) continue;
      if (txn >= 0 && previous >= 0) graph.add(previous, txn, WW);
      previous = txn;
    }
    const hasCycle = stageOf(graph, WW | orderMask(order), false).components.sccCount > 0;
    graph.edgeCount = edgeCount;
    return hasCycle;
  }

  private decideReadAtomic(level: Level): void {
    if (!this.holdsWithoutSessions(level)) return;
    const { evidence, anomalies } = this;
    const path = (writer: number, reader: number) => atomicPathOfSight(evidence.versions, writer, reader);
    if (!atomicSightings(evidence, level.order).report("fractured-read", level.order, path, anomalies))
      this.conclude(level);
  }

  private decideCausal(level: Level): void {
    const { evidence, anomalies } = this;
    const { lists } = evidence.versions;
    this.decide(exactLevel("read-atomic", level.order));
    if (this.isLost(level)) return;
    if (lists && !this.hasPrefixes) addPrefixes(evidence.versions, lists, evidence.graphWith(DATA_ORDER));
    this.hasPrefixes = true;
    const causality = new Causality(evidence, level.order);
    const { sightings, finished } = causality.sightings(this.maxSteps);
    if (sightings.report("causality-violation", level.order, causality.pathOfSight, anomalies)) return;
    if (finished || this.hasChoices) this.conclude(level);
    else this.giveUp(level, "read atomic holds, and the causal paths followed so far show no violation");
  }

  /** The reads that were traced keep the level. Any others must be searched. */
  private conclude(level: Level): void {
    if (this.hasChoices) this.search(level, level.family!);
    else this.prove(level);
  }

  private search(level: Level, family: Family): void {
    if (this.proved.has(level) || this.isLost(level)) return;
    if (this.hasHints) {
      this.warnings.add(
        "the supplied version order or commit times are used only for forms of serializable and snapshot isolation, with unique values and no scans or deletes",
      );
    }
    const inquiries = inquiriesFor(family, level.order, this.input.operations);
    for (const shortcut of inquiries.slice(0, -1)) {
      // Where the family has no form with that order, it is its strongest form that is proved.
      const proved = exactLevel(shortcut.family, shortcut.order);
      if (this.verdict(proved) === "invalid" || this.find(shortcut, SHORTCUT_SHARE).outcome !== "found") continue;
      // The weaker families list just the level, as they do where they need no search.
      this.prove(MILDEST_CYCLE[family] === "G1c" ? level : proved);
      return;
    }
    const finding = this.find(inquiries.at(-1)!, 1);
    if (finding.outcome === "found") this.prove(level);
    else if (finding.outcome === "budget spent") {
      const share = Math.floor(100 * finding.settledShare);
      this.giveUp(
        level,
        `the known dependencies have no forbidden cycle, and about ${share}% of the history was ordered`,
      );
    } else {
      const anomaly = finding.explain();
      if (anomaly) this.anomalies.add(anomaly.type, () => anomaly);
      this.reasons.set(level, anomaly ? EXCUSED : UNTOLD);
    }
  }

  private find(inquiry: Omit<Inquiry, "maxSteps">, share: number): Finding {
    const { family, order, timed, lag } = inquiry;
    const id = `${family} ${order} ${timed} ${lag}`;
    const known = this.findings.get(id);
    if (known && (known.outcome !== "budget spent" || share < 1)) return known;
    this.input.progress(`seeking an execution for ${exactLevel(family, order).name}`);
    this.executions ??= new Executions(this.evidence.versions);
    this.findings.set(id, this.executions.ask({ ...inquiry, maxSteps: share * this.maxSteps }));
    return this.findings.get(id)!;
  }

  /** Settles the plain form first, so that an anomaly is not blamed on sessions when it needs none. */
  private holdsWithoutSessions(level: Level): boolean {
    this.decide(exactLevel(level.family!, DATA_ORDER));
    return !this.isLost(level);
  }

  private decideWriteOrders(level: Level, family: Family): void {
    const { versions } = this.evidence;
    if (!versions.lists) {
      if (this.hintsHold(level, family)) this.prove(level);
      else this.tryStrongerOrders(family, level.order);
      if (this.proved.has(level)) return;
    }
    const answer = this.ask(family, level.order, this.maxSteps);
    invariant(answer.outcome !== "cyclic", "a cycle of known dependencies is reported before write orders are sought");
    if (answer.outcome === "found") this.prove(level);
    else if (answer.outcome === "impossible") {
      const { type, ...anomaly } = answer.explain();
      this.anomalies.add(type, () => anomaly);
    } else if (!versions.lists && this.holdsInStrongestOrder(family, level.order)) {
      this.prove(exactLevel(family, this.strongestOrder));
    } else {
      const share = Math.floor(100 * answer.settledShare);
      this.giveUp(
        level,
        `the known dependencies have no forbidden cycle, and the writes of about ${share}% of the history were ordered`,
      );
    }
  }

  /** Real time and sessions narrow the search, and real histories nearly always respect them. */
  private tryStrongerOrders(family: Family, asked: Order): void {
    const orders = ORDERS.slice(asked, this.strongestOrder + 1).reverse();
    const holds = orders.some((order) => this.isScheduled(family === "snapshot-isolation", order));
    for (const order of orders.slice(0, -1)) {
      if (this.ask(family, order, (holds ? EXTRA_SHARE : SHORTCUT_SHARE) * this.maxSteps).outcome !== "found") continue;
      this.prove(exactLevel(family, order));
      return;
    }
  }

  /** Its first try had only a share of the budget. Without another, a level could be unknown where a stronger is valid. */
  private holdsInStrongestOrder(family: Family, asked: Order): boolean {
    return asked < this.strongestOrder && this.ask(family, this.strongestOrder, this.maxSteps).outcome === "found";
  }

  private hintsHold(level: Level, family: Family): boolean {
    const supposing = hintedPairs(this.evidence.versions, this.input.options);
    if (!supposing) return false;
    if (supposing.length === 0) {
      this.warnings.add("the supplied version order or commit times do not order any two writes of the history");
      return false;
    }
    const question = {
      snapshots: family === "snapshot-isolation",
      order: level.order,
      maxSteps: this.maxSteps,
      supposing,
    };
    const { outcome } = this.orders().ask(question);
    if (outcome === "cyclic" || outcome === "impossible") {
      this.warnings.add(`the supplied version order or commit times are not ${level.name}, so they were set aside`);
    }
    return outcome === "found";
  }

  private ask(family: Family, order: Order, maxSteps: number): WriteOrderResult {
    const snapshots = family === "snapshot-isolation";
    const id = `${snapshots} ${order}`;
    const known = this.answers.get(id);
    if (known && (known.outcome !== "budget spent" || maxSteps < this.maxSteps)) return known;
    this.input.progress(`ordering writes for ${exactLevel(family, order).name}`);
    const isFound = this.isScheduled(snapshots, order);
    this.answers.set(id, isFound ? { outcome: "found" } : this.orders().ask({ snapshots, order, maxSteps }));
    return this.answers.get(id)!;
  }

  private orders(): WriteOrders {
    this.writeOrders ??= new WriteOrders(this.evidence, this.evidence.graphWith(DATA_ORDER));
    return this.writeOrders;
  }

  private prove(level: Level): void {
    for (const implied of level.implies) this.proved.add(implied);
  }

  private giveUp(level: Level, established: string): void {
    this.reasons.set(level, `the budget of ${this.maxSteps} steps (--max-steps) was spent; ${established}`);
  }
}

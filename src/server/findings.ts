/** The findings of a service. The store files them and changes them; this reads them, and tells who waits. */

import { EventEmitter } from "node:events";
import { AlibiError } from "../../histories/errors.ts";
import { brief } from "../../histories/json.ts";
import type { Finding, FindingDetail, FindingRecord, RunFinding } from "../contracts/findings.ts";
import type { RunSummary } from "../contracts/status.ts";
import type { FindingFilter } from "../store/finding-tables.ts";
import type { ListedRun } from "../store/records.ts";
import type { Decision, Order } from "../store/regroupings.ts";
import type { Store } from "../store/store.ts";
import type { Act, Conflict } from "../store/transitions.ts";
import { Refusal } from "./errors.ts";
import { isId } from "./ids.ts";
import type { Run } from "./run.ts";
import { summaryOf } from "./views.ts";

/** Emits "change" when any has changed. */
export class Findings extends EventEmitter<{ change: [] }> {
  /** Grows with each "change". */
  version = 0;
  private readonly store: Store;

  constructor(store: Store) {
    super();
    this.setMaxListeners(0);
    this.store = store;
    store.onFindingsChanged(() => {
      this.version++;
      this.emit("change");
    });
  }

  async list(filter: FindingFilter): Promise<{ findings: Finding[]; next?: number }> {
    await tendFindings(this.store);
    return this.store.call("findings", filter);
  }

  async all(filter: Omit<FindingFilter, "limit">): Promise<Finding[]> {
    return (await this.list({ ...filter, limit: Number.MAX_SAFE_INTEGER - 1 })).findings;
  }

  async find(id: string): Promise<FindingDetail | undefined> {
    await tendFindings(this.store);
    return isId(id) ? this.store.call("finding", id) : undefined;
  }

  async get(id: string): Promise<FindingDetail> {
    return (await this.find(id)) ?? missing(id);
  }

  async act(id: string, act: Act): Promise<FindingRecord> {
    return agreed((isId(id) && (await this.store.call("act", { id, act }))) || missing(id));
  }

  async decide(decision: Decision): Promise<FindingRecord> {
    return agreed((isId(decision.id) && (await this.store.call("decide", decision))) || missing(decision.id));
  }

  async regroup(order: Order): Promise<FindingRecord> {
    return agreed(await this.store.call("regroup", order));
  }

  /** Views a run with its findings. They are read again if its verdict came meanwhile, so that the two agree. */
  async beside<View>(run: Run, view: (run: Run, findings: RunFinding[]) => View): Promise<View> {
    for (;;) {
      const { state, verdict } = run.record;
      const { conduct } = run;
      const [findings] = await this.store.call("findingsOf", [run.id]);
      const isSame = run.record.state === state && run.record.verdict === verdict && run.conduct === conduct;
      if (isSame) return view(run, findings!);
    }
  }

  async summariesOf(runs: readonly ListedRun[]): Promise<RunSummary[]> {
    const findings = await this.store.call(
      "findingsOf",
      runs.map(({ run }) => run.id),
    );
    return runs.map((listed, at) => summaryOf(listed, findings[at]!));
  }
}

/** On a full disk this is left for later, so that reads go on. */
export async function tendFindings(store: Store): Promise<void> {
  await store.call("tendFindings", undefined).catch((error) => {
    if (!(error instanceof AlibiError && error.code === "unwritable")) throw error;
  });
}

function agreed(result: FindingRecord | Conflict): FindingRecord {
  if ("conflict" in result) throw new Refusal("conflict", result.conflict);
  return result;
}

function missing(id: string): never {
  throw new Refusal("not-found", `there is no finding ${brief(id)}`);
}

/** Sees that the cluster is well again after its faults: that it recovers, can be read, and passes its own check. */

import { AlibiError, messageOf } from "../../../histories/errors.ts";
import { Tripped } from "../common/tripped.ts";
import { until, within } from "../common/waits.ts";
import type { RunContext } from "./context.ts";

const AUDIT_MILLIS = 600_000;
const MAX_PROBLEMS = 5;

/** Each method rejects with `Tripped` if the cluster is unwell. */
export class Health {
  /** Why the latest audit gave no answer, if it gave none. */
  doubt: string | undefined;
  private readonly context: RunContext;

  constructor(context: RunContext) {
    this.context = context;
  }

  async recover(signal: AbortSignal): Promise<void> {
    const { clock, cluster, prepared } = this.context;
    const { recovery } = prepared.plan.faults;
    const ready = until(clock, recovery, (attempt) => cluster.ready(attempt), signal);
    await orTrip(ready, `the cluster is not ready ${recovery / 1000} s after healing: `, signal);
  }

  async audit(keys: "recent" | "all", signal: AbortSignal): Promise<void> {
    const { clock, cluster, clients, prepared, log } = this.context;
    log(`reading back ${keys} keys${cluster.audit ? ", and checking integrity" : ""}`);
    await clients.without(async () => {
      const doubt = (preface: string) => (error: unknown) => {
        signal.throwIfAborted();
        this.doubt = preface + messageOf(error);
        log(this.doubt);
      };
      this.doubt = undefined;
      const reading = clients.readBack(keys, prepared.plan.faults.recovery, signal);
      // Reads that never worked are no failure to recover. The client or its timeout is more likely at fault.
      await (clients.isIdle("reads")
        ? reading.catch(doubt("no read was ever answered: "))
        : orTrip(reading, "", signal));
      const check = async (attempt: AbortSignal): Promise<readonly string[]> => (await cluster.audit?.(attempt)) ?? [];
      const problems = await within(clock, AUDIT_MILLIS, check, signal).catch(
        doubt("the integrity check did not finish: "),
      );
      if (problems?.length) throw new Tripped("integrity", problems.slice(0, MAX_PROBLEMS).join("; "));
    });
  }
}

export async function orTrip<Result>(step: Promise<Result>, preface: string, signal: AbortSignal): Promise<Result> {
  try {
    return await step;
  } catch (error) {
    signal.throwIfAborted();
    // A workload that has outgrown the subject's limits shows no fault in the subject.
    if (error instanceof AlibiError && error.code === "limit") throw error;
    throw new Tripped("no-recovery", preface + messageOf(error));
  }
}

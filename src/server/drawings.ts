/** The drawn reports of runs. However many people watch, drawing takes one process at most, and rests in between. */

import { messageOf } from "../../histories/errors.ts";
import { markup } from "../report/markup.ts";
import type { Context } from "./context.ts";
import { Refusal } from "./errors.ts";
import type { Run } from "./run.ts";
import { Turns } from "./turns.ts";

export interface Drawing {
  readonly html: string;
  readonly isFinal: boolean;
}

interface Kept extends Drawing {
  /** What it shows, as `versionOf` names it. Undefined if it failed. */
  readonly version: string | undefined;
  /** Until then, on the monotonic clock, more events alone do not have it drawn again. */
  readonly restsUntil: number;
}

const MAX_KEPT = 32;
const MAX_WAITING = 16;
/** A run is read whole each time, so its charts are renewed less often as it grows. */
const REST_MILLIS_AN_EVENT = 0.02;
const MIN_REST_AFTER_FAILURE_MILLIS = 10_000;

export class Drawings {
  private readonly context: Context;
  /** By run, the one least recently asked for first. */
  private readonly kept = new Map<string, Kept>();
  private readonly waiting = new Map<string, Promise<Drawing>>();
  private readonly turns = new Turns();

  constructor(context: Context) {
    this.context = context;
  }

  async of(run: Run): Promise<Drawing> {
    const kept = this.kept.get(run.id);
    const mayLag = run.report === undefined || kept?.version === undefined;
    if (kept && (kept.version === versionOf(run) || (mayLag && performance.now() < kept.restsUntil))) {
      return this.keep(run, kept);
    }
    if (!this.waiting.has(run.id)) {
      if (this.waiting.size >= MAX_WAITING) throw new Refusal("busy", `${MAX_WAITING} runs are waiting to be drawn`);
      const drawing = this.turns.take("", async () => this.keep(run, await this.draw(run)));
      this.waiting.set(
        run.id,
        drawing.finally(() => this.waiting.delete(run.id)),
      );
    }
    return this.waiting.get(run.id)!;
  }

  private keep({ id }: Run, drawing: Kept): Kept {
    this.kept.delete(id);
    this.kept.set(id, drawing);
    if (this.kept.size > MAX_KEPT) this.kept.delete(this.kept.keys().next().value!);
    return drawing;
  }

  private async draw(run: Run): Promise<Kept> {
    const { checks, stopped } = this.context;
    const { report, record } = run;
    const [version, isFinal] = [versionOf(run), record.state === "sealed"];
    const rest = (): number => performance.now() + REST_MILLIS_AN_EVENT * record.events;
    // Past the frontier, a stream that is behind could still change the merged order.
    const extent = isFinal ? run.extent() : run.upToFrontier();
    try {
      return { html: await checks.draw({ extent, report }, stopped), isFinal, version, restsUntil: rest() };
    } catch (error) {
      const html = markup`<p class="warning">The run could not be drawn: ${messageOf(error)}</p>`.source;
      return { html, isFinal: false, version: undefined, restsUntil: rest() + MIN_REST_AFTER_FAILURE_MILLIS };
    }
  }
}

/** A proof is drawn once, so that it holds still under its reader while events go on arriving. */
function versionOf({ record: { state, batches }, report }: Run): string {
  if (state === "sealed") return "final";
  return report === undefined ? `${batches} batches` : "proof";
}

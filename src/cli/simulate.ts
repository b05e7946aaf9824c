/** The work of `alibi simulate`. */

import { flagOf } from "../../checkers/engine/option-types.ts";
import type { Simulation } from "../../checkers/simulation/simulation.ts";
import { HistoryBuilder } from "../../histories/builder.ts";
import { encodingOf } from "../../histories/formats/formats.ts";
import type { Event, History } from "../../histories/history.ts";
import { writeHistory } from "../../histories/io/sink.ts";
import { addEvent } from "../../histories/objects.ts";
import { SIMULATIONS } from "../simulator/models.ts";
import type { SimulateOptions } from "../simulator/options.ts";
import { simulate } from "../simulator/simulate.ts";

export interface SimulateFlags extends SimulateOptions {
  readonly out: string;
  readonly format?: string;
  readonly list?: boolean;
}

const BATCH_TOKENS = 1 << 14;

export async function runSimulate({ out, format, list, ...options }: SimulateFlags): Promise<void> {
  if (list) console.log(SIMULATIONS.map(modelText).join("\n\n"));
  else await writeHistory(out, encodingOf(out, format), inBatches(simulate(options)));
}

/** Each batch is overwritten once the next is asked for. */
function* inBatches(events: Iterable<Event>): Generator<History> {
  let out = new HistoryBuilder();
  for (const event of events) {
    addEvent(out, event, out.length + 1);
    if (out.tapeLength < BATCH_TOKENS) continue;
    const batch = out.snapshot();
    yield batch;
    out = new HistoryBuilder(batch);
  }
  yield out.snapshot();
}

function modelText({ name, options, isolations, bugs }: Simulation): string {
  return [
    name,
    `  shaped by ${options.map(flagOf).join(", ")}`,
    ...isolations.map((isolation) => `  --isolation ${isolation}`),
    ...Object.entries(bugs).map(([bug, effect]) => `  --bug ${bug.padEnd(18)} ${effect}`),
  ].join("\n");
}

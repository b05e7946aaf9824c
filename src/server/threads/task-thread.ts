/** The entry point of the service's pool threads. Nothing here takes a path or loads a user's code. */

import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { MessagePort } from "node:worker_threads";
import { Piscina } from "piscina";
import { checkHistory, validateOptions } from "../../../checkers/check.ts";
import type { CheckOptions } from "../../../checkers/options.ts";
import type { Report } from "../../../checkers/report.ts";
import type { HistoryBuilder } from "../../../histories/builder.ts";
import { FORMATS } from "../../../histories/formats/formats.ts";
import { addEvent, GAP } from "../../../histories/objects.ts";
import { parseHistory } from "../../../histories/reader.ts";
import { type Failure, failureOf, transfersOf } from "../../../workers/calls.ts";
import { type Extent, Feed } from "./feed.ts";
import { type Body, digestOf, expanded, takeIn } from "./intake.ts";
import { vetOptions } from "./screen.ts";

export interface StoredCheck {
  readonly port: MessagePort;
  readonly extent: Extent;
  readonly options: CheckOptions;
}

const MIN_EVENTS_WORTH_COLLECTING = 200_000;

async function checkBody({ body, options }: { body: Body; options: CheckOptions }): Promise<Report> {
  await validateOptions(options);
  return tidily(await checkHistory(parseHistory(await FORMATS[body.format].load(), expanded(body)), options));
}

async function checkStored({ port, extent, options }: StoredCheck): Promise<Report> {
  return tidily(await checkHistory((await read(port, extent)).snapshot(), options));
}

/** Checks a run that goes on. It gives a report only if no later event could take that back. */
async function recheck({ port, extent, options }: StoredCheck): Promise<{ checked: number; proof?: Report }> {
  const out = await read(port, extent);
  const checked = out.length;
  addEvent(out, GAP, checked + 1);
  const report = tidily(await checkHistory(out.snapshot(), options));
  if (!(await import("../../../checkers/live/live.ts")).provesInvalid(report)) return { checked };
  // The gap that stands for the rest of the run is no part of it.
  const warnings = report.warnings.filter(
    (warning) => !warning.startsWith(`operations may be missing from event ${checked} `),
  );
  return { checked, proof: { ...report, warnings, coverage: { ...report.coverage, events: checked } } };
}

async function read(port: MessagePort, extent: Extent): Promise<HistoryBuilder> {
  const feed = new Feed(port);
  return feed.readAll(extent).finally(() => feed.close());
}

/** A history is outside the heap, so an idle thread would see no need to collect it, and hold it for good. */
function tidily(report: Report): Report {
  if (report.coverage.events < MIN_EVENTS_WORTH_COLLECTING) return report;
  setFlagsFromString("--expose-gc");
  setTimeout(runInNewContext("gc") as () => void, 100);
  return report;
}

const TASKS = { vetOptions, digestOf, takeIn, checkBody, checkStored, recheck };

export type ServiceTasks = typeof TASKS;
export type TaskAnswer = { readonly result?: unknown; readonly failure?: Failure };

export default async function run({ name, task }: { name: keyof ServiceTasks; task: never }): Promise<unknown> {
  try {
    const result = await TASKS[name](task);
    const answer = { [Piscina.valueSymbol]: { result }, [Piscina.transferableSymbol]: transfersOf(result) };
    return Piscina.move(answer as never);
  } catch (error) {
    return { failure: failureOf(error) };
  }
}

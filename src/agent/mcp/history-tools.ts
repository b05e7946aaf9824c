/** The tools that read a history, from a file or from a run on the service. */

import { z } from "zod";
import { type CheckOptions, OPTIONS } from "../../../checkers/options.ts";
import { modelNamed } from "../../../checkers/registry.ts";
import { AlibiError } from "../../../histories/errors.ts";
import { encodingOf } from "../../../histories/formats/formats.ts";
import { runStatus } from "../../client/run-status.ts";
import type { ToolAnswer } from "../answers.ts";
import type { Origin } from "../jobs/histories.ts";
import { type JobInput, runJob } from "../jobs/job.ts";
import { ID, LIMIT, OFFSET, type Toolbox, WAIT, type Workshop } from "./toolbox.ts";

const NAME = z.string().max(100);
const FURTHER_OPTIONS = Object.entries(OPTIONS)
  .filter(([name, { type }]) => !type.inFile && name !== "model" && name !== "consistencyModels")
  .map(([name]) => name);

const SOURCE = {
  file: z.string().max(4096).optional().describe("A history file in an allowed folder. Give this or run"),
  format: NAME.optional().describe("Such as jsonl or edn.gz, if the extension does not tell"),
  run: ID.optional().describe("The id of a run on the service"),
};
const CHECK = {
  ...SOURCE,
  model: NAME.optional().describe("A built-in model. By default a run's own, or told from the operations"),
  consistencyModels: z.array(NAME).max(32).optional().describe('Such as ["serializable"]'),
  options: z.partialRecord(z.enum(FURTHER_OPTIONS), z.unknown()).optional().describe("Further options of a check"),
};
const PAGED = { offset: OFFSET, limit: LIMIT, wait: WAIT };

export function addHistoryTools(tools: Toolbox, { folders, service, token, jobs }: Workshop): void {
  const originOf = ({ file, format, run }: z.output<z.ZodObject<typeof SOURCE>>): Origin => {
    if ((file === undefined) === (run === undefined)) throw new AlibiError("usage", "give either file or run");
    if (run !== undefined) return { run, server: service.url, token };
    const path = folders.fileAt(file!);
    // A link has the extension that was meant.
    const encoding = encodingOf(file!, format);
    return { path, format: `${encoding.format}${encoding.gzip ? ".gz" : ""}` };
  };

  /** A run is held to its own promise, unless another model is named. */
  const optionsOf = async (input: z.output<z.ZodObject<typeof CHECK>>): Promise<CheckOptions> => {
    const { run, model, consistencyModels, options } = input;
    const status = run === undefined ? undefined : await runStatus(service, run);
    const own = status && (!model || modelNamed(model).name === status.model) ? status : undefined;
    return {
      ...own?.options,
      ...options,
      model: own?.model ?? model,
      consistencyModels: consistencyModels ?? own?.consistencyModels,
    };
  };

  const start = <Name extends "check" | "shrink" | "operations">(
    name: Name,
    input: JobInput<Name>,
    wait: number,
    signal: AbortSignal,
  ): Promise<ToolAnswer> => jobs.begin("history", wait, signal, (control) => runJob(name, input, control));

  tools.add(
    "check_history",
    {
      description:
        "Check a history: valid, invalid or unknown, with each kind of anomaly explained. Nothing is stored.",
      input: { ...CHECK, ...PAGED },
    },
    async ({ offset, limit, wait, ...input }, signal) =>
      start("check", { origin: originOf(input), options: await optionsOf(input), offset, limit }, wait, signal),
  );

  tools.add(
    "shrink_history",
    {
      description: "Cut a failing history to the few operations that show one anomaly. The original is not changed.",
      input: { ...CHECK, type: NAME.optional().describe("The anomaly's type. By default the first"), ...PAGED },
    },
    async ({ type, offset, limit, wait, ...input }, signal) =>
      start("shrink", { origin: originOf(input), options: await optionsOf(input), type, offset, limit }, wait, signal),
  );

  tools.add(
    "show_operations",
    {
      description:
        "List a history's operations on one key, in one window of events, or both, with the faults among them. " +
        "start and end are the indexes of an operation's events. Long values are cut, and less so with a limit of 1.",
      input: {
        ...SOURCE,
        key: z.union([z.string().max(1000), z.number()]).optional(),
        from: z.int().min(0).optional().describe("The index of the window's first event"),
        to: z.int().min(0).optional().describe("The index of its last"),
        independent: z
          .boolean()
          .optional()
          .describe("Each value is Jepsen's [key, value] pair. By default as in the run"),
        ...PAGED,
      },
    },
    async ({ file, format, run, wait, ...looking }, signal) => {
      if (looking.from! > looking.to!) throw new AlibiError("usage", "from must not be after to");
      const origin = originOf({ file, format, run });
      const { independent } = await optionsOf({ run });
      return start("operations", { origin, independent, ...looking }, wait, signal);
    },
  );
}

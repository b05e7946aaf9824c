/** A client that is a program in any language. It reads a call from a line of JSON, and writes its answer as one. */

import { createInterface } from "node:readline";
import { z } from "zod";
import type { Simulation } from "../../../../checkers/simulation/simulation.ts";
import type { Call } from "../../../../checkers/simulation/workload.ts";
import { AlibiError, messageOf } from "../../../../histories/errors.ts";
import { parseExactJson } from "../../../../histories/exact-json.ts";
import { plainName, type Value } from "../../../../histories/history.ts";
import { brief, toJson } from "../../../../histories/json.ts";
import type { Attempt } from "../../../recorder/client.ts";
import { DefiniteFailure } from "../../../recorder/outcome.ts";
import { vet } from "../../../settings-file.ts";
import type { Helper } from "../../cluster/helpers.ts";
import { lastLines } from "../../cluster/logs.ts";
import { stepsOf } from "../../common/workloads.ts";
import { conceal } from "../../secrets/conceal.ts";
import type { Connection } from "../../subject/subject.ts";

const ANSWER = z.object({
  id: z.int("must be the call's"),
  type: z
    .string("must be ok, fail or info")
    .transform(plainName)
    .pipe(z.enum(["ok", "fail", "info"])),
  value: z.unknown().optional(),
  error: z.unknown().optional(),
  node: z.string().nullish(),
  version: z.unknown().optional(),
  broken: z.boolean().nullish(),
  "seek-to-beginning?": z.boolean().nullish(),
  "final?": z.boolean().nullish(),
});
type Answer = z.output<typeof ANSWER>;

/** What all the clients of a run share. */
export interface Supervisor {
  /** Where their standard error goes. */
  readonly log: string;
  readonly simulation: Simulation;
  answered(): void;
  exited(error: Error): void;
  /** The program has broken the protocol, so nothing that it says can be trusted. */
  misbehaved(error: AlibiError): void;
}

export class ProgramConnection implements Connection {
  readonly node: string;
  broken = false;
  private readonly helper: Helper;
  private readonly supervisor: Supervisor;
  private id = 0;
  private isClosed = false;
  private open: { readonly call: Call; resolve(answer: Answer): void; reject(error: unknown): void } | undefined;

  constructor(node: string, helper: Helper, supervisor: Supervisor) {
    this.node = node;
    this.helper = helper;
    this.supervisor = supervisor;
    createInterface({ input: helper.output!, crlfDelay: Number.POSITIVE_INFINITY })
      .on("line", (line) => this.take(line))
      .on("close", () => void this.end());
  }

  async perform(call: Call, attempt: Attempt): Promise<unknown> {
    if (this.broken) throw new DefiniteFailure("no effect: the client had exited");
    const {
      id: _id,
      type,
      value,
      error,
      broken,
      ...notes
    } = await new Promise<Answer>((resolve, reject) => {
      this.open = { call, resolve, reject };
      this.helper.input!.write(`${toJson({ id: ++this.id, ...call, value: call.value ?? null })}\n`);
    });
    this.broken ||= broken === true;
    const news = Object.entries(notes).filter(([name, note]) => (note ?? "") !== "" && !(name in call));
    attempt.note(Object.fromEntries(news));
    // What a store says to a write, such as "OK", is not the write's value. A step that writes may have a result.
    const isTaken = needsValue(this.supervisor.simulation, call) || (isSteps(call.value) && isSteps(value));
    if (type === "ok") return isTaken ? value : undefined;
    throw new (type === "fail" ? DefiniteFailure : Error)(typeof error === "string" ? error : toJson(error ?? type));
  }

  close(): void {
    [this.isClosed, this.broken] = [true, true];
    this.helper.kill();
  }

  private take(line: string): void {
    const { open, supervisor } = this;
    if (this.isClosed || line.trim() === "") return;
    try {
      const answer = vet(ANSWER, parseExactJson(line.trim()), "an answer");
      if (!open || answer.id !== this.id) throw new Error(`no call with the id ${answer.id} is open`);
      if (answer.type === "ok" && answer.value === undefined && needsValue(supervisor.simulation, open.call)) {
        throw new Error(`the ok of a ${open.call.f} needs a value`);
      }
      supervisor.answered();
      this.open = undefined;
      open.resolve(answer);
    } catch (cause) {
      const advice = "Its standard output is for answers alone";
      const error = new AlibiError(
        "usage",
        conceal(`the client wrote ${brief(line, 200)}: ${messageOf(cause)}. ${advice}`),
      );
      this.close();
      open?.reject(error);
      supervisor.misbehaved(error);
    }
  }

  private async end(): Promise<void> {
    this.broken = true;
    const how = await this.helper.ended;
    if (this.isClosed || !this.open) return;
    const error = new Error(conceal(`the client ${how}. Its log ends: ${lastLines(this.supervisor.log)}`));
    this.open.reject(error);
    this.supervisor.exited(error);
  }
}

/** A call that has a step which reads, or that is a request in the store's own terms, means nothing without its answer. */
function needsValue(simulation: Simulation, call: Call): boolean {
  const reads = (part: Call): boolean => !stepsOf(simulation, part).writes;
  if (!simulation.stepsOf) return reads(call);
  return isSteps(call.value)
    ? call.value.some((step) => reads({ ...call, value: [step] }))
    : !Array.isArray(call.value);
}

function isSteps(value: unknown): value is Value[][] {
  return Array.isArray(value) && value.length > 0 && value.every(Array.isArray);
}

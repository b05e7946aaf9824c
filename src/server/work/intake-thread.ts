/** The entry point of the threads that read what clients send. */

import { Piscina } from "piscina";
import { type Failure, failureOf, transfersOf } from "../../../workers/calls.ts";
import { digestOf, takeIn } from "./intake.ts";
import { vetOptions } from "./screen.ts";

const TASKS = { vetOptions, digestOf, takeIn };

export type IntakeTasks = typeof TASKS;
export type TaskAnswer = { readonly result?: unknown; readonly failure?: Failure };

export default async function run({ name, task }: { name: keyof IntakeTasks; task: never }): Promise<unknown> {
  try {
    const result = await TASKS[name](task);
    const answer = { [Piscina.valueSymbol]: { result }, [Piscina.transferableSymbol]: transfersOf(result) };
    return Piscina.move(answer as never);
  } catch (error) {
    return { failure: failureOf(error) };
  }
}

/** Histories from a seeded store in virtual time. docs/simulator.md describes them. */

import { flagOf, requireOptionTypes } from "../../checkers/engine/option-types.ts";
import type { Settings, Simulation } from "../../checkers/simulation/simulation.ts";
import { AlibiError } from "../../histories/errors.ts";
import { type Event, plainName } from "../../histories/history.ts";
import { brief } from "../../histories/json.ts";
import { simulationNamed } from "./models.ts";
import { SIMULATE_OPTIONS, type SimulateOptions } from "./options.ts";
import { Scheduler } from "./scheduler.ts";

const SHARED_DEFAULTS = {
  model: "list-append",
  ops: 1000,
  clients: 10,
  seed: 1,
  isolation: "",
  timeouts: 0.001,
  bug: "",
  bugRate: 0.05,
  bugAfter: 0,
  bySession: false,
};
const WORKLOAD_DEFAULTS = {
  keys: 10,
  distribution: "uniform",
  reads: 0.5,
  minLength: 1,
  maxLength: 4,
  writesPerKey: 32,
  values: 5,
} as const;

/**
 * The events of a simulated run, made as they are asked for. The same options give the same events, each time the
 * result is iterated. Wrong options throw an `AlibiError` at once.
 */
export function simulate(options: SimulateOptions = {}): Iterable<Event> {
  const { model, settings } = simulationOf(options);
  return {
    [Symbol.iterator]() {
      const events = new Scheduler(model, settings).events();
      return settings.bySession ? completionsBySession(events) : events;
    },
  };
}

export function simulationOf(options: SimulateOptions): { model: Simulation; settings: Settings } {
  const given: SimulateOptions = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  requireOptionTypes(SIMULATE_OPTIONS, given);
  const model = simulationNamed(given.model ?? SHARED_DEFAULTS.model);
  return { model, settings: settingsOf(model, given) };
}

function settingsOf(model: Simulation, given: SimulateOptions): Settings {
  for (const name of Object.keys(given) as (keyof Settings)[]) {
    if (name in SHARED_DEFAULTS || model.options.includes(name)) continue;
    throw new AlibiError("usage", `${flagOf(name)} does not apply to the ${model.name} workload`);
  }
  const choose = (what: string, name: string, names: readonly string[]): string => {
    if (names.includes(plainName(name))) return plainName(name);
    throw new AlibiError("usage", `the ${model.name} store has no ${what} ${brief(name)}; it has ${names.join(", ")}`);
  };
  const forBug = model.defaultsWith?.[plainName(given.bug ?? "")];
  const settings = { ...SHARED_DEFAULTS, ...WORKLOAD_DEFAULTS, ...model.defaults, ...forBug, ...given };
  settings.model = model.name;
  settings.isolation = choose(
    "isolation",
    given.isolation ?? forBug?.isolation ?? model.isolations[0]!,
    model.isolations,
  );
  if (given.bug !== undefined) settings.bug = choose("bug", given.bug, Object.keys(model.bugs));
  else if (given.bugRate !== undefined || given.bugAfter !== undefined) {
    throw new AlibiError("usage", "--bug-rate and --bug-after need a --bug");
  }
  settings.maxLength = given.maxLength ?? Math.max(settings.maxLength, settings.minLength);
  if (settings.minLength > settings.maxLength) throw new AlibiError("usage", "--min-length is above --max-length");
  const refusal = model.refusesKeys?.(settings.keys);
  if (refusal) throw new AlibiError("usage", refusal);
  return settings;
}

/** Nothing is left that would give away the order between sessions. The whole history is held in memory. */
function* completionsBySession(events: Iterable<Event>): Generator<Event> {
  const sessions = new Map<number, Event[]>();
  for (const { index: _index, time: _time, ...event } of events) {
    const { type, process } = event;
    if (type === "invoke" || typeof process !== "number") continue;
    if (!sessions.has(process)) sessions.set(process, []);
    sessions.get(process)!.push(event);
  }
  for (const process of [...sessions.keys()].sort((a, b) => a - b)) yield* sessions.get(process)!;
}

/** Registers at every level. Linearizability alone is checked key by key, and any other level spans the keys. */

import type { WitnessKind } from "../../engine/model.ts";
import { sharedOptions } from "../../engine/options.ts";
import type { Verdict } from "../../engine/report.ts";
import { register as strict } from "../linearizable/models.ts";
import { NONLINEARIZABLE } from "../linearizable/spec/witness.ts";
import type { Levels, Model } from "../model.ts";
import { REGISTER } from "./simulation/store.ts";
import {
  ANOMALY_TYPES,
  askedLevels,
  implies,
  LEVELS,
  LINEARIZABLE,
  levelNamed,
  NAMED_LEVELS,
  STALENESS,
  strongestOf,
  violationOf,
  weakestOf,
} from "./spec/levels.ts";
import { SESSION_OPTIONS, type SessionOptions } from "./spec/options.ts";
import type { CoreWitness, StrayWitness } from "./spec/witness.ts";
import { LEADS, REASONS } from "./spec/words.ts";

const LINK_NAMES = {
  session: "session order",
  read: "a read saw a write",
  missed: "a read missed a write",
  overwritten: "a write was overwritten",
};

const core: WitnessKind<CoreWitness> = {
  draw({ type, witness: { cycle } }) {
    const level = NAMED_LEVELS.find((each) => violationOf(each) === type)!;
    const arrows = cycle.map(({ from, to, why }) => ({
      from,
      to,
      name: LINK_NAMES[why],
      reason: `${REASONS[why].replace(/^./, (first) => first.toUpperCase())}.`,
    }));
    return {
      title: `a violation of ${level}`,
      lead: LEADS[level],
      ...(cycle.length > 0 && { figure: { arrows } }),
      captions: cycle.flatMap(({ from, why }) => (why === "missed" ? [[from, "missed a write"] as const] : [])),
    };
  },
};

const stray: WitnessKind<StrayWitness> = {
  suspects: ({ ops }, scene) => scene.failures(ops),
  draw: ({ type, witness: { read, write } }) => ({
    captions: [
      [read, "no write explains this"],
      [write, type === "G1a" ? "failed" : "came later"],
    ],
  }),
};

const REGISTER_LEVELS: Levels = {
  strongest: (names) => strongestOf([...new Set(names.map(levelNamed))]),
  implies: (names = [LINEARIZABLE], others = [LINEARIZABLE]) =>
    others.every((other) => names.some((name) => implies(levelNamed(name), levelNamed(other)))),
  border(verdicts) {
    const given = (verdict: Verdict) => LEVELS.filter((level) => verdicts[level] === verdict);
    if (Object.keys(verdicts).length === 1) return { breaks: [], holds: [] };
    return { breaks: weakestOf(given("invalid")), holds: strongestOf(given("valid")) };
  },
  needsRealTime: (options) =>
    Boolean(options.allLevels) || askedLevels(options).some((level) => level === LINEARIZABLE || level === STALENESS),
};

function isStrictAlone(options: SessionOptions): boolean {
  return !options.allLevels && askedLevels(options).every((level) => level === LINEARIZABLE);
}

export const register: Model<"register", SessionOptions> = {
  ...strict,
  summary: "read and write of one value a key; linearizable, or sequential, causal and the other session levels",
  options: { ...strict.options, ...sharedOptions("allLevels"), ...SESSION_OPTIONS },
  levels: REGISTER_LEVELS,
  anomalyTypes: [...strict.anomalyTypes, ...ANOMALY_TYPES],
  witnesses: { ...strict.witnesses, "session-core": core, "stray-read": stray },
  checker: async (options) =>
    isStrictAlone(options) ? strict.checker(options) : (await import("./check/checker.ts")).sessionChecker,
  async watcher(options) {
    if (isStrictAlone(options)) return strict.watcher!(options);
    // No other level has a real-time order that would let anything be forgotten.
    if (options.allLevels || askedLevels(options).some((level) => level !== STALENESS)) return undefined;
    const { StalenessWatcher } = await import("./stream/watcher.ts");
    return (_, shaped, sizes) => new StalenessWatcher(shaped, sizes);
  },
  async verifier(source) {
    const ofStrict = await strict.verifier(source);
    if (isStrictAlone(source.input.options)) return ofStrict;
    const verifyAnomaly = (await import("./verify/verifier.ts")).sessionVerifier(source);
    return {
      anomaly(claim, levels) {
        const isAsked = askedLevels(source.input.options).includes(LINEARIZABLE);
        if (isAsked && claim.type === NONLINEARIZABLE)
          ofStrict.anomaly(claim, { [LINEARIZABLE]: levels[LINEARIZABLE] });
        else verifyAnomaly(claim, levels);
      },
    };
  },
  async shrinker(input) {
    if (askedLevels(input.options).every((level) => level === LINEARIZABLE)) return strict.shrinker(input);
    return (await import("./shrink/shrinker.ts")).sessionShrinker(input);
  },
  async unmasker(input) {
    if (!askedLevels(input.options).includes(LINEARIZABLE)) return undefined;
    const options = { consistencyModels: [LINEARIZABLE], allLevels: undefined, maxStaleness: undefined };
    return { ...(await strict.unmasker!(input))!, options };
  },
  simulation: REGISTER,
};

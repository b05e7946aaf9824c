/** Sorts all that went wrong in a history into diagnoses, one for each signature and set of traits. */

import type { Anomaly, Report } from "../../../checkers/engine/report.ts";
import type { CheckOptions } from "../../../checkers/options.ts";
import type { Hidden } from "../../../checkers/unmask.ts";
import type { Traits } from "../../contracts/account.ts";
import { badOp, type Case, KeyInquiry, stateOf } from "./cases.ts";
import type { Op, Survey } from "./survey.ts";

/** The first case of its kind. */
export interface Group extends Case {
  readonly count: number;
}

/** Past this many bad keys, the rest are not looked into. */
const MAX_INQUIRIES = 300;
/** A state is to blame only if its bad answers are this many times what its share of the reads would give. */
const MIN_EXCESS = 3;

/** `askAgain` gives what answers it can get. The groups come in the order in which they first showed. */
export async function diagnose(
  report: Report,
  hidden: readonly Hidden[],
  surveyed: Survey,
  options: CheckOptions,
  askAgain: (reads: readonly Op[]) => Promise<ReadonlyMap<Op, Op>>,
): Promise<Group[]> {
  const { byKey, spells, others } = surveyed;
  const named = report.anomalies.map(({ key }) => JSON.stringify(key));
  const inquiries: KeyInquiry[] = [];
  const reads: Op[] = [];
  for (const key of new Set([...named.filter((one) => byKey.has(one)), ...byKey.keys()])) {
    if (inquiries.length === MAX_INQUIRIES) break;
    const inquiry = new KeyInquiry(byKey.get(key)!, options, spells);
    const wanted = await inquiry.open();
    if (wanted) inquiries.push(inquiry);
    reads.push(...(wanted ?? []));
  }
  const answers = reads.length > 0 ? await askAgain(reads) : new Map<Op, Op>();
  const found: Case[] = [];
  for (const inquiry of inquiries) {
    const symptoms = report.anomalies.filter((anomaly) => inquiry.explains(anomaly)).map(({ signature }) => signature!);
    // What has no traits is left to the service's rules for symptoms.
    const withSymptoms = (one: Case): Case =>
      one.traits.state ? { ...one, shownAs: [...one.shownAs, ...symptoms] } : one;
    found.push(...(await inquiry.cases(answers)).map(withSymptoms));
  }
  const plainCase = (anomaly: Anomaly): Case => ({
    anomaly,
    bad: badOp(anomaly, others),
    shownAs: [anomaly.signature!],
    traits: {},
  });
  const unexplained = report.anomalies
    .filter(({ signature }) => !found.some(({ shownAs }) => shownAs.includes(signature!)))
    .map(plainCase);
  const unmasked = hidden
    .filter((one) => !found.some(({ anomaly }) => anomaly.signature === one.anomaly.signature))
    .map((one) => ({ ...plainCase(one.anomaly), hidden: one }));

  const groups = new Map<string, Group>();
  const cases: Case[] = [...withoutAccidents(found, surveyed), ...unexplained, ...unmasked];
  for (const one of cases.sort((a, b) => (a.bad?.end.index ?? 0) - (b.bad?.end.index ?? 0))) {
    const { anomaly, bad } = one;
    const fault =
      bad &&
      spells.findLast(({ f, target, from }) => f !== "recovery" && target === bad.node && from.index < bad.end.index)
        ?.f;
    const traits = {
      ...one.traits,
      ...(bad?.node && { node: bad.node }),
      ...(fault && { fault: fault.replace(/^start-/, "") }),
    };
    const name = JSON.stringify([anomaly.signature, traits.damage, traits.state, traits.node, traits.fault]);
    const first = groups.get(name) ?? { ...one, traits, count: 0 };
    const count = first.count + ("ops" in one ? 1 : (anomaly.count ?? 1));
    groups.set(name, {
      ...first,
      count,
      hasGlimpses: first.hasGlimpses || one.hasGlimpses,
      shownAs: [...new Set([...first.shownAs, ...one.shownAs])],
    });
  }
  return [...groups.values()];
}

/**
 * A bug that strikes at any time also strikes during faults and recoveries. And a case whose damage is not known is
 * likelier to be one more of its fellows than a bug of its own.
 */
function withoutAccidents(cases: readonly Case[], { byKey, spells }: Survey): Case[] {
  const states =
    cases.length > 1
      ? [...byKey.values()]
          .flat()
          .filter(({ writes, type }) => !writes && type === "ok")
          .map((read) => stateOf(read, spells))
      : [];
  const shares = new Map(
    [...new Set(states)].map((state) => [state, states.filter((one) => one === state).length / states.length]),
  );
  const kin = (all: readonly Case[], { anomaly }: Case): Traits[] =>
    all.filter((other) => other.anomaly.signature === anomaly.signature).map(({ traits }) => traits);
  const placed = cases.map((one): Case => {
    const { state } = one.traits;
    const brief = kin(cases, one).filter(({ damage }) => damage !== "lasting");
    if (!state || !brief.some((other) => other.state === "healthy")) return one;
    const due = 1 + MIN_EXCESS * (shares.get(state) ?? 0) * brief.length;
    return brief.filter((other) => other.state === state).length > due
      ? one
      : { ...one, traits: { ...one.traits, state: "healthy" } };
  });
  return placed.map((one) => {
    const known = new Set(
      kin(placed, one).flatMap(({ state, damage }) => (state === one.traits.state && damage) || []),
    );
    return one.traits.damage || known.size !== 1 ? one : { ...one, traits: { ...one.traits, damage: [...known][0]! } };
  });
}

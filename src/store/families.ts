/**
 * Which finding of a family a sighting belongs to. Two are different bugs only where the evidence of both shows a trait
 * and they differ in it, so a finding with no traits takes on those of the first sighting that has any.
 */

import { TRAITS, type Traits } from "../contracts/account.ts";
import { type FindingRecord, isUnsettled } from "../contracts/findings.ts";

interface Evidence {
  readonly traits: Traits;
  readonly hasGlimpses: boolean;
}

/** These tell findings apart by themselves. The others do so only after a split. */
const TELLING: readonly (keyof Traits)[] = ["damage", "state"];

/**
 * `members` are oldest first. Where the evidence fits several alike, the first of `favoured` among them wins, then one
 * that is not settled, so that doubt neither passes a gate nor hides behind a ruling.
 */
export function memberFor(
  members: readonly FindingRecord[],
  sighting: Evidence,
  favoured: readonly (string | undefined)[],
): FindingRecord | undefined {
  const seen = sighting.traits;
  const shared = ({ traits = {} }: FindingRecord): number =>
    TRAITS.filter((name) => traits[name] !== undefined && traits[name] === seen[name]).length;
  const favour = (finding: FindingRecord): number => {
    const place = favoured.findIndex((id) => id !== undefined && [finding.id, finding.mergedInto].includes(id));
    return place >= 0 ? place : favoured.length + Number(!isUnsettled(finding));
  };
  return members
    .filter((member) => fits(member, sighting))
    .sort((a, b) => shared(b) - shared(a) || favour(a) - favour(b))[0];
}

export function differ(one: Traits, other: Traits): boolean {
  return TELLING.some((name) => one[name] !== undefined && other[name] !== undefined && one[name] !== other[name]);
}

/** What a finding knows once it has this sighting too. */
export function learnt(
  { traits: known, hasGlimpses }: Pick<FindingRecord, "traits" | "hasGlimpses">,
  { traits: seen }: Evidence,
): Pick<FindingRecord, "traits" | "hasGlimpses"> {
  const telling = Object.fromEntries(TELLING.flatMap((name) => (seen[name] === undefined ? [] : [[name, seen[name]]])));
  if (isGlimpseOf(known ?? {}, seen)) return { traits: { ...known, ...telling }, hasGlimpses: true };
  const traits = Object.keys(telling).length > 0 ? { ...telling, ...known } : known;
  return {
    traits,
    hasGlimpses: hasGlimpses || isGlimpseOf(seen, known ?? {}),
  };
}

/** Damage that was seen during a fault or a recovery, and then written over, may have outlasted it. */
function isGlimpseOf({ damage, state = "healthy" }: Traits, other: Traits): boolean {
  return damage === undefined && state !== "healthy" && other.state === "healthy" && other.damage !== "passing";
}

/** A mere likeness neither reopens a finding nor comes under its ruling, unless the one could have shown as the other. */
function fits(member: FindingRecord, { traits: seen, hasGlimpses: isGlimpsed }: Evidence): boolean {
  const { traits: known = {}, hasGlimpses } = member;
  const isAlike =
    (isUnsettled(member) || hasGlimpses || isGlimpsed) && (isGlimpseOf(seen, known) || isGlimpseOf(known, seen));
  return TRAITS.every(
    (name) =>
      known[name] === undefined ||
      known[name] === seen[name] ||
      (TELLING.includes(name) && (seen[name] === undefined || isAlike)),
  );
}

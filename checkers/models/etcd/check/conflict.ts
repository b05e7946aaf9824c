/** Why a choice of writes for the gaps fails, so that the search need not try others that would fail alike. */

/** Every choice fails that changes these keys as the present one does, each after its revision. */
export class Conflict {
  readonly floors = new Map<string, number>();
  /** The same for every key. */
  all = Infinity;
  /** It rests on a gap at which only the likeliest writes were tried. */
  isPartial = false;
  /** It rests on a gap which a write that is part of the base might have filled. */
  isUnsure = false;

  get floor(): number {
    let floor = this.all;
    for (const each of this.floors.values()) floor = Math.min(floor, each);
    return floor;
  }

  on(key: string, floor: number): this {
    this.floors.set(key, Math.min(floor, this.floors.get(key) ?? floor));
    return this;
  }

  onAll(floor: number): this {
    this.all = Math.min(this.all, floor);
    return this;
  }

  add(other: Conflict): this {
    for (const [key, floor] of other.floors) this.on(key, floor);
    this.isPartial ||= other.isPartial;
    this.isUnsure ||= other.isUnsure;
    return this.onAll(other.all);
  }

  /** Forgets the keys on which neither the gap at this revision nor an earlier one bears. */
  upTo(gap: number): this {
    for (const [key, floor] of this.floors) if (floor >= gap) this.floors.delete(key);
    if (this.all >= gap) this.all = Infinity;
    return this;
  }

  bearsOn(key: string): boolean {
    return this.all < Infinity || this.floors.has(key);
  }
}

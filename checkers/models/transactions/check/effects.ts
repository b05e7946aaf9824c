/**
 * What the transactions that were never answered did, as flags of a search: whether each took effect, and whether each
 * of their deletes found no row. At first none took effect but those that a read was traced to.
 */

import { NONE, type Way } from "../../../graph/demands.ts";
import type { WritePair } from "./refutation.ts";
import { FINAL_WRITE, UNSURE_DELETE } from "./transactions.ts";
import type { Versions } from "./versions.ts";

/** What a demand was about. */
export interface Note {
  /** Reads, each with a write that it cannot have seen as the latest, or -1. */
  readonly reads?: readonly (readonly [read: number, write: number])[];
  /** Writes of one key whose order matters. */
  readonly pairs?: readonly WritePair[];
  readonly txns?: readonly number[];
  /** The demand left out an unlikely way, so a refutation that rests on it shows nothing. */
  readonly isNarrowed?: boolean;
}

/** A flag's remainder tells what it is of: a transaction, a delete, or whatever the rules choose. */
export const FLAG_KINDS = 3;
const TOOK_EFFECT = 0;
const FOUND_NO_ROW = 1;
export const OTHER_FLAG = 2;

/** In places of the order. An acknowledged write nearby is the likelier source of a read. */
const COST_TO_ENABLE = 128;
const COST_TO_CANCEL = 16;

export function flagWay(flag: number, isSet: boolean, cost: number): Way {
  return { flag, isSet, from: NONE, to: NONE, cost };
}

export function orderWay(position: Int32Array, from: number, to: number): Way {
  return { flag: NONE, isSet: true, from, to, cost: position[from]! - position[to]! };
}

export class Effects {
  /** By transaction. */
  readonly tookEffect: Uint8Array;
  /** By step. */
  readonly foundNoRow: Uint8Array;
  private readonly versions: Versions;
  private readonly deletesWrite: boolean;

  /** With `deletesWrite`, no delete is tried as having found no row. */
  constructor(versions: Versions, deletesWrite: boolean) {
    this.versions = versions;
    this.deletesWrite = deletesWrite;
    this.tookEffect = versions.committed.slice();
    this.foundNoRow = new Uint8Array(versions.txns.key.length);
  }

  /** Whether the step leaves a version behind. */
  writes(step: number): boolean {
    const { role, owner } = this.versions.txns;
    return role[step]! >= FINAL_WRITE && this.foundNoRow[step] === 0 && this.tookEffect[owner[step]!] === 1;
  }

  /** What a write that leaves no version needs first. */
  enabling(write: number, distance: number): Way {
    const txn = this.versions.txns.owner[write]!;
    const cost = COST_TO_ENABLE + Math.abs(distance);
    return this.tookEffect[txn]
      ? flagWay(FLAG_KINDS * write + FOUND_NO_ROW, false, cost)
      : flagWay(FLAG_KINDS * txn + TOOK_EFFECT, true, cost);
  }

  /** Adds the ways in which a step may not do what it does now. */
  addCancelling(ways: Way[], step: number): void {
    const { txns, committed } = this.versions;
    const txn = txns.owner[step]!;
    if (!committed[txn]) ways.push(flagWay(FLAG_KINDS * txn + TOOK_EFFECT, false, COST_TO_CANCEL));
    if (txns.role[step] !== UNSURE_DELETE || this.deletesWrite) return;
    ways.push(flagWay(FLAG_KINDS * step + FOUND_NO_ROW, !this.foundNoRow[step], COST_TO_CANCEL));
  }

  /** The transaction that the assignment would change, or `NONE`. */
  changedBy(flag: number, isSet: boolean): number {
    const subject = Math.floor(flag / FLAG_KINDS);
    if (this.flagsLike(flag)[subject] === Number(isSet)) return NONE;
    return flag % FLAG_KINDS === TOOK_EFFECT ? subject : this.versions.txns.owner[subject]!;
  }

  assign(flag: number, isSet: boolean): void {
    this.flagsLike(flag)[Math.floor(flag / FLAG_KINDS)] = Number(isSet);
  }

  private flagsLike(flag: number): Uint8Array {
    return flag % FLAG_KINDS === TOOK_EFFECT ? this.tookEffect : this.foundNoRow;
  }
}

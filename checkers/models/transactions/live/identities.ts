/** Gives values numbers that stay the same for the whole run, whichever batch they come in. */

import { AtomTable } from "../../../../histories/atoms.ts";
import type { Value } from "../../../../histories/history.ts";
import { compoundToken, FIRST_FREE_ATOM, isScalar, payloadOf } from "../../../../histories/tokens.ts";
import { canonicalText, scalarOf, type Values } from "../../../../histories/values.ts";

export class Identities {
  private readonly atoms = new AtomTable();
  private readonly compoundTokens = new Map<string, number>();
  private readonly compounds: Value[] = [];
  private values!: Values;
  /** By atom of `values`, its identity, or 0 if it has not been asked for. */
  private renamed = new Int32Array(0);

  /** Tokens and positions are this history's from now on. */
  readFrom(values: Values): void {
    this.values = values;
    this.renamed = new Int32Array(values.history.atoms.count);
  }

  ofScalar(token: number): number {
    const id = payloadOf(token);
    if (token >= 0 || id < FIRST_FREE_ATOM) return token;
    const { kinds, starts, bytes } = this.values.history.atoms;
    this.renamed[id] ||= this.atoms.intern(kinds[id]!, bytes, starts[id]!, starts[id + 1]!);
    return this.renamed[id];
  }

  at(at: number): number {
    const { tape, atoms } = this.values.history;
    if (isScalar(tape[at]!)) return this.ofScalar(tape[at]!);
    const text = canonicalText(tape, atoms, at);
    if (!this.compoundTokens.has(text)) {
      this.compoundTokens.set(text, compoundToken(this.compounds.push(this.values.decode(at)) - 1));
    }
    return this.compoundTokens.get(text)!;
  }

  decode(identity: number): Value {
    return isScalar(identity) ? scalarOf(this.atoms, identity) : this.compounds[payloadOf(identity)]!;
  }
}

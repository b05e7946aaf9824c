/** Re-checks an anomaly of a log from the operations that it names, and the moves of their consumer. */

import { FAIL, OK } from "../../../../histories/history.ts";
import { isInteger } from "../../../../histories/integers.ts";
import { brief, spell } from "../../../../histories/json.ts";
import {
  type Claim,
  demand,
  demandKind,
  demandOps,
  type Fields,
  fieldsOf,
  listOf,
  type Source,
  type Verifier,
} from "../../../verify/claims.ts";
import type { LogOptions } from "../spec/options.ts";
import { keyText, type LogWitness, namesIn } from "../spec/witness.ts";
import { type Message, movesOf, type Op, operationsOf } from "./operations.ts";

/** By type, the kind of its witness. A lost write has either of two. */
const KINDS: { readonly [type: string]: readonly LogWitness["kind"][] } = {
  "garbage-read": ["unsent-message"],
  G1a: ["unsent-message"],
  "precommitted-read": ["unsent-message"],
  "inconsistent-offsets": ["conflicting-offsets"],
  duplicate: ["conflicting-offsets"],
  "poll-skip": ["consumer-jump"],
  "int-poll-skip": ["consumer-jump"],
  "nonmonotonic-poll": ["consumer-jump"],
  "int-nonmonotonic-poll": ["consumer-jump"],
  "lost-write": ["consumer-jump", "missing-at-end"],
  "nonmonotonic-send": ["reversed-sends"],
  "int-nonmonotonic-send": ["reversed-sends"],
  G1c: ["poll-cycle"],
};

export function logVerifier(source: Source): Verifier {
  const ops = operationsOf(source);
  return {
    anomaly(claim) {
      const kinds = Object.hasOwn(KINDS, claim.type) ? KINDS[claim.type]! : undefined;
      demand(kinds, `${brief(claim.type)} is no anomaly of the log model`);
      demand(source.input.operations.hasRealTime, "the history has no real-time order");
      const kind = kinds.find((each) => each === claim.witness.kind) ?? kinds[0]!;
      demandKind(claim, kind);
      new Recheck(source, ops, claim)[kind](claim.witness);
      demandOps(claim, namesIn(claim.witness as LogWitness));
    },
  };
}

class Recheck {
  private readonly source: Source;
  private readonly ops: readonly Op[];
  private readonly type: string;
  private readonly key: string;
  private readonly options: LogOptions;

  constructor(source: Source, ops: readonly Op[], { type, key }: Claim) {
    this.source = source;
    this.ops = ops;
    this.type = type;
    this.key = keyText(key);
    this.options = source.input.options;
  }

  "unsent-message"({ polled, send }: Fields): void {
    const { op, value, offset } = this.sighting(polled);
    demand(this.polls(op, this.key, value, offset), "that operation did not poll it");
    const sender = this.ops.find((each) => each.start < op.end && this.sends(each, this.key, value));
    demand(
      sender === (send === undefined ? undefined : this.op(send)),
      "it does not name the send that had begun by then",
    );
    const holds = { "garbage-read": !sender, G1a: sender?.outcome === FAIL, "precommitted-read": sender === op };
    demand(holds[this.type as keyof typeof holds], "its send is not as that anomaly needs");
    demand(!sender || !this.options.allowAbortedReads, "aborted reads are allowed");
  }

  "conflicting-offsets"({ first, second }: Fields): void {
    const [a, b] = [this.sighting(first), this.sighting(second)];
    const isDuplicate = this.type === "duplicate";
    demand(
      (a.value === b.value) === isDuplicate && (a.offset === b.offset) !== isDuplicate,
      "the two do not conflict so",
    );
    demand(!isDuplicate || !this.options.allowDuplicates, "duplicates are allowed");
  }

  "consumer-jump"(witness: Fields): void {
    const [from, to] = [this.op(witness.from), this.sighting(witness.to)];
    const after = witness.after === null ? null : this.offset(witness.after);
    const moves = [...movesOf(this.ops, to.op.session, this.key, this.options)];
    const isMade = moves.some(
      ({ from: place, op, message }) =>
        place.by === from && place.offset === after && op === to.op && message?.offset === to.offset,
    );
    demand(isMade, "the consumer is not known to have gone from the one straight to the other");
    const isInternal = from === to.op && after !== null;
    demand(
      this.type === "lost-write" || this.type.startsWith("int-") === isInternal,
      "its type is not that of such a jump",
    );
    if (this.type.endsWith("nonmonotonic-poll")) {
      demand(after !== null && to.offset <= after && !witness.skipped, "it did not go back");
      return;
    }
    const skipped = this.sighting(witness.skipped);
    demand(
      (after === null || after < skipped.offset) && skipped.offset < to.offset,
      "that message is not within the jump",
    );
    if (this.type !== "lost-write") return;
    demand(!this.ops.some((op) => this.polls(op, this.key, skipped.value)), "somebody polled that message");
    demand(this.source.input.operations.gap < 0, "a poll that is missing in the gap may have returned it");
  }

  "reversed-sends"(witness: Fields): void {
    const [earlier, later] = [witness.earlier, witness.later].map((given) => {
      const sent = fieldsOf(given, "a send");
      const [op, seen] = [this.op(sent.send), this.sighting(sent.seen)];
      const step = op.sends.findIndex(({ key, value }) => key === this.key && value === seen.value);
      demand(step >= 0, `event ${sent.send} does not send that message`);
      return { op, step, offset: seen.offset };
    });
    const [a, b] = [earlier!, later!];
    const isInOrder =
      a.op === b.op ? a.step < b.step : a.op.session === b.op.session && a.op.outcome === OK && a.op.end < b.op.start;
    demand(
      isInOrder && this.type.startsWith("int-") === (a.op === b.op),
      "one process did not send them in that order",
    );
    demand(b.offset < a.offset && !this.options.allowDuplicates, "their offsets may be in that order");
  }

  "missing-at-end"(witness: Fields): void {
    const { key } = this;
    const [poll, send, known] = [witness.poll, witness.send, witness.known].map((name) => this.op(name)) as [
      Op,
      Op,
      Op,
    ];
    const value = spell(witness.value);
    demand(this.sends(send, key, value), `event ${witness.send} does not send that message`);
    const shows = known === send ? send.outcome === OK : this.showsEffect([known], send);
    demand(shows && known.end < poll.start, "the send was not known to have taken effect when the poll began");
    const end = [...movesOf(this.ops, poll.session, key, this.options)].find(
      ({ op, message }) => op === poll && !message,
    )?.from;
    demand(end, `event ${witness.poll} is no final poll of a consumer whose place is known`);
    const sightings = this.ops
      .filter((op) => this.sends(op, key, value) || this.polls(op, key, value))
      .flatMap((op) => this.shownBy(op))
      .filter((each) => each.key === key && each.value === value);
    const isBeyond = sightings.some(({ offset }) => end.offset === null || offset! > end.offset);
    demand(end.got ? !end.got.has(value) || isBeyond : isBeyond, "the consumer may have got it, or begun after it");
  }

  "poll-cycle"({ cycle }: Fields): void {
    const links = listOf(cycle, "a cycle").map((link) => fieldsOf(link, "a step of a cycle"));
    demand(links.length > 1 && !this.options.allowAbortedReads, "that is no forbidden cycle");
    for (const [i, link] of links.entries()) {
      const [from, to, key, value] = [this.op(link.from), this.op(link.to), keyText(link.key), spell(link.value)];
      demand(from !== to && to === this.op(links[(i + 1) % links.length]!.from), "its steps do not join up");
      demand(
        this.sends(from, key, value) && this.polls(to, key, value),
        `event ${link.to} does not poll that from event ${link.from}`,
      );
    }
  }

  private op(name: unknown): Op {
    const op = this.ops[this.source.operationWith(name)];
    demand(op, `an operation that is missing in the gap may explain event ${name}`);
    return op;
  }

  private offset(given: unknown): bigint {
    demand(isInteger(given), () => `${brief(given)} is no offset`);
    return BigInt(given as number);
  }

  private sighting(given: unknown): { op: Op; offset: bigint; value: string } {
    const fields = fieldsOf(given, "a sighting");
    const [op, offset, value] = [this.op(fields.op), this.offset(fields.offset), spell(fields.value)];
    const isShown = this.shownBy(op).some(
      (each) => each.key === this.key && each.value === value && each.offset === offset,
    );
    demand(isShown, `event ${fields.op} does not show ${brief(fields.value)} at offset ${offset}`);
    return { op, offset, value };
  }

  /** What it polled, and where its sends went if it took effect. */
  private shownBy(op: Op): Message[] {
    const told = op.sends.filter(({ offset }) => offset !== undefined);
    const tookEffect = told.length > 0 && (op.outcome === OK || this.showsEffect(this.ops, op));
    return [...op.polls.flat(), ...(tookEffect ? told : [])];
  }

  private showsEffect(pollers: readonly Op[], sender: Op): boolean {
    if (sender.outcome === FAIL || this.options.allowAbortedReads) return false;
    const nameOf = ({ key, value }: Message): string => `${key.length} ${key}${value}`;
    const sent = new Set(sender.sends.map(nameOf));
    return pollers.some(({ polls }) => polls.some((messages) => messages.some((each) => sent.has(nameOf(each)))));
  }

  private sends({ sends }: Op, key: string, value: string): boolean {
    return sends.some((each) => each.key === key && each.value === value);
  }

  private polls({ polls }: Op, key: string, value: string, offset?: bigint): boolean {
    const isIt = (each: Message): boolean =>
      each.key === key && each.value === value && (offset ?? each.offset) === each.offset;
    return polls.some((messages) => messages.some(isIt));
  }
}

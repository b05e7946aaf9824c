/**
 * A partitioned log, with the operations and anomalies of Jepsen's Kafka test (jepsen.tests.kafka).
 *
 * It assumes that no value is sent twice to a key, and that nothing is removed by retention or compaction. It does not
 * ask that a poll be fresh, or that transactions be isolated from each other's sends.
 *
 * The pass takes each event once, in order, and keeps none: only each consumer's places, and a few numbers for each
 * message. No later event can take an anomaly back.
 */

import { eventName, FAIL, INVOKE, OK, type Scalar, type Value } from "../../../../histories/history.ts";
import { brief, isRecord } from "../../../../histories/json.ts";
import { errorAt, ownersOf } from "../../../../histories/operations.ts";
import { after, isList, isScalar, NULL } from "../../../../histories/tokens.ts";
import { itemsAt, type Values } from "../../../../histories/values.ts";
import { type CheckInput, operationName } from "../../../engine/input.ts";
import { FINAL, isMarked } from "../../../engine/marks.ts";
import { isPair } from "../../../engine/pairs.ts";
import { cellAt, quoteCell } from "../../linearizable/spec/cells.ts";
import type { LogOptions } from "../spec/options.ts";
import { keyText, REBALANCES, REWINDS } from "../spec/witness.ts";
import { Ledger, type Sending } from "./ledger.ts";
import { answeredSteps, malformed, offsetAt, type Step, stepsOf } from "./steps.ts";
import { NONE, type Partition, type Place, START } from "./tables.ts";

interface Client {
  /** The partitions that it was given, and its places in those where that is known. */
  readonly assigned: Set<Partition>;
  readonly places: Map<Partition, Place>;
  /** Those that it has read without a break from the start. */
  readonly rewound: Set<Partition>;
  isSubscribed: boolean;
  /** By the partition's number. */
  readonly lastSent: Map<number, number>;
  /** Its open operation: how many events came before it, and its sends. */
  since: number;
  sending: Sending | undefined;
}

/** By `f`, what the value holds. */
const ROLES = new Map<string, "steps" | "keys" | "nothing">([
  ["send", "steps"],
  ["poll", "steps"],
  ["txn", "steps"],
  ["assign", "keys"],
  ["subscribe", "keys"],
  ["crash", "nothing"],
  ["debug-topic-partitions", "nothing"],
]);

const A_KEY = "a key, which is a number or a string";

const isPoll = ({ f }: Step): boolean => f === "poll";

export class Pass {
  readonly ledger: Ledger;
  readonly counts = { sends: 0, polls: 0 };
  /** By `keyText`; and for speed, by a key that is a number too. */
  private readonly partitions = new Map<string | number, Partition>();
  private readonly options: LogOptions;
  private readonly clients = new Map<Scalar, Client>();
  private now = 0;

  constructor(options: LogOptions) {
    this.options = options;
    this.ledger = new Ledger(options);
  }

  /**
   * Takes the events from `first` on. From a gap on, and without real time, it only refuses what is malformed.
   * `isWhole` says that no more will come.
   */
  advance(input: CheckInput, first: number, isWhole = false): void {
    const { history, values, operations } = input;
    const owners = ownersOf(operations, history.length);
    for (let event = first; event < history.length; event++, this.now++) {
      const operation = owners[event]!;
      if (operation < 0) continue;
      const f = operationName(input, operation);
      const role = ROLES.get(f);
      if (!role) {
        throw errorAt(
          history,
          event,
          "bad-operation",
          `the log model has ${[...ROLES.keys()].join(", ")}, but no ${brief(f)}`,
        );
      }
      const process = values.scalar(history.process[event]!);
      const isInvocation = history.type[event] === INVOKE;
      const call = operations.call[operation]!;
      const steps = role !== "steps" ? [] : isInvocation ? stepsOf(values, event) : answeredSteps(values, call, event);
      const keyAt = history.keyAt[call]!;
      if (!isScalar(history.tape[keyAt]!) && steps.some(isPoll)) throw malformed(values, call, keyAt, A_KEY);
      const keys = role === "keys" ? this.partitionsIn(values, call, history.valueAt[call]!) : undefined;
      if (!operations.hasRealTime || (operations.gap >= 0 && event > operations.gap)) {
        for (const step of steps) if (step.f === "poll") this.eachRecord(values, event, step.resultAt, () => {});
      } else if (isInvocation) {
        const mayPoll = steps.some(isPoll) && (!isWhole || operations.outcome[operation] === OK);
        this.begin(input, event, this.clientOf(process), steps, mayPoll);
      } else {
        const client = this.clientOf(process);
        if (keys) this.assign(input, operation, client, keys, f === "subscribe");
        else this.complete(input, operation, client, steps);
        // With no process, each operation is a client of its own.
        if (process === null || (history.type[event] !== FAIL && f === "crash")) this.clients.delete(process);
      }
    }
  }

  private begin(
    { history, values }: CheckInput,
    event: number,
    client: Client,
    steps: readonly Step[],
    mayPoll: boolean,
  ): void {
    const { messages, senders } = this.ledger;
    client.since = this.now;
    client.sending = undefined;
    for (const step of steps) {
      if (step.f !== "send") continue;
      client.sending ??= this.ledger.begin(eventName(history, event), mayPoll);
      const partition = this.partitionAt(values, step.keyAt);
      const message = messages.of(partition, cellAt(values, step.valueAt));
      if (messages.sender[message] !== NONE) {
        const what = `${quoteCell(messages.cellOf(message))} is sent to key ${brief(partition.key)} twice, first at event ${senders.name[messages.sender[message]!]}`;
        throw errorAt(history, event, "duplicate-write", `${what}; give every message its own value, retries too`);
      }
      const isOwn = partition.lastSent !== NONE && messages.sender[partition.lastSent] === client.sending.sender;
      messages.sender[message] = client.sending.sender;
      messages.previous[message] = isOwn ? partition.lastSent : (client.lastSent.get(partition.id) ?? NONE);
      partition.lastSent = message;
      client.sending.messages.push(message);
      this.counts.sends++;
    }
  }

  private complete(input: CheckInput, operation: number, client: Client, steps: readonly Step[]): void {
    const { history, operations } = input;
    const { ledger } = this;
    const { sending } = client;
    const outcome = operations.outcome[operation]!;
    if (sending) {
      ledger.senders.name[sending.sender] = eventName(history, operations.completion[operation]!);
      ledger.senders.state[sending.sender] = outcome;
      for (const step of steps) if (step.f === "send") sending.offsets.push(step.offset);
      ledger.end(sending, outcome === OK, this.now);
      if (outcome === OK)
        for (const message of sending.messages) client.lastSent.set(ledger.messages.partitionOf(message), message);
    }
    if (!steps.some(isPoll)) return;
    // The consumer may have moved on, or have been rewound to its last commit.
    if (outcome !== OK) forgetPlaces(client, client.places.keys());
    else this.poll(input, operation, client, steps);
  }

  private poll(input: CheckInput, operation: number, client: Client, steps: readonly Step[]): void {
    const { history, values, operations } = input;
    const call = operations.call[operation]!;
    const event = operations.completion[operation]!;
    const name = eventName(history, event);
    const moved = this.rebalanced(values, event);
    forgetPlaces(client, client.isSubscribed || this.options.allowRebalances ? client.places.keys() : moved);
    const keyAt = history.keyAt[call]!;
    const own = history.tape[keyAt] === NULL ? undefined : this.partitionAt(values, keyAt);
    if (isMarked(input, operation, REWINDS)) rewind(client, own ? [own] : client.assigned, name);
    this.counts.polls++;
    for (const step of steps) {
      if (step.f !== "poll") continue;
      this.eachRecord(values, event, step.resultAt, (partition, at) => {
        const offset = offsetAt(values, event, at + 1);
        const message = this.ledger.messages.of(partition, cellAt(values, after(history.tape, at + 1)));
        const poller = client.sending?.sender ?? NONE;
        const entry = this.ledger.poll(message, offset, client.places.get(partition), name, this.now, poller);
        client.assigned.add(partition);
        client.places.set(partition, { entry, by: name });
      });
      forgetPlaces(client, moved);
    }
    if (!isMarked(input, operation, FINAL)) return;
    for (const partition of own ? [own] : client.assigned) {
      const place = client.places.get(partition);
      if (place) this.ledger.reachEnd(partition, place, client.rewound.has(partition), name, client.since);
    }
  }

  /** A key that stays assigned keeps its place. */
  private assign(
    input: CheckInput,
    operation: number,
    client: Client,
    keys: readonly Partition[],
    subscribes: boolean,
  ): void {
    const { history, operations } = input;
    const isOk = operations.outcome[operation] === OK;
    const kept = new Set(isOk && !client.isSubscribed ? keys : []);
    const lost = [...client.assigned].filter((partition) => !kept.has(partition));
    forgetPlaces(client, lost);
    for (const partition of lost) client.assigned.delete(partition);
    client.isSubscribed = subscribes || (client.isSubscribed && !isOk);
    if (!isOk) return;
    for (const partition of keys) client.assigned.add(partition);
    if (isMarked(input, operation, REWINDS))
      rewind(client, keys, eventName(history, operations.completion[operation]!));
  }

  /** `visit` is given where each `[offset, value]` is on the tape. */
  private eachRecord(
    values: Values,
    event: number,
    resultAt: number,
    visit: (partition: Partition, at: number) => void,
  ): void {
    const { tape } = values.history;
    for (let keyAt = resultAt + 1, end = after(tape, resultAt); keyAt < end; keyAt = after(tape, keyAt + 1)) {
      const list = keyAt + 1;
      if (!isScalar(tape[keyAt]!)) throw malformed(values, event, keyAt, A_KEY);
      if (tape[list] !== NULL && !isList(tape[list]!))
        throw malformed(values, event, list, "a list of [offset, value]");
      const partition = this.partitionAt(values, keyAt);
      for (let at = list + 1, last = after(tape, list); at < last; at = after(tape, at)) {
        if (!isPair(tape, at)) throw malformed(values, event, at, "[offset, value]");
        offsetAt(values, event, at + 1);
        visit(partition, at);
      }
    }
  }

  private rebalanced(values: Values, event: number): Partition[] {
    const at = values.fieldAt(event, REBALANCES);
    if (at === 0) return [];
    const log = values.decode(at);
    const keys = Array.isArray(log)
      ? log.flatMap((entry) => (isRecord(entry) && Array.isArray(entry.keys) ? entry.keys : []))
      : [];
    return keys.map((key) => this.partitionOf(key));
  }

  private partitionsIn(values: Values, event: number, at: number): Partition[] {
    const { tape } = values.history;
    const items = itemsAt(tape, at);
    if ((tape[at] !== NULL && !isList(tape[at]!)) || !items.every((item) => isScalar(tape[item]!))) {
      throw malformed(values, event, at, "a list of keys");
    }
    return items.map((item) => this.partitionOf(values.scalar(tape[item]!)));
  }

  private partitionOf(key: Value): Partition {
    const { partitions } = this.ledger;
    const known = (typeof key === "number" && this.partitions.get(key)) || this.partitions.get(keyText(key));
    if (known) return known;
    const partition = { id: partitions.length, key, first: NONE, last: NONE, lastSent: NONE, blocks: [[]] };
    partitions.push(partition);
    this.partitions.set(keyText(key), partition);
    if (typeof key === "number") this.partitions.set(key, partition);
    return partition;
  }

  private partitionAt(values: Values, at: number): Partition {
    return this.partitionOf(values.scalar(values.history.tape[at]!));
  }

  private clientOf(process: Scalar): Client {
    let client = this.clients.get(process);
    if (!client) {
      client = {
        assigned: new Set(),
        places: new Map(),
        rewound: new Set(),
        isSubscribed: false,
        lastSent: new Map(),
        since: 0,
        sending: undefined,
      };
      this.clients.set(process, client);
    }
    return client;
  }
}

function forgetPlaces(client: Client, partitions: Iterable<Partition>): void {
  for (const partition of partitions) {
    client.places.delete(partition);
    client.rewound.delete(partition);
  }
}

function rewind(client: Client, partitions: Iterable<Partition>, by: number): void {
  for (const partition of partitions) {
    client.assigned.add(partition);
    client.places.set(partition, { entry: START, by });
    client.rewound.add(partition);
  }
}

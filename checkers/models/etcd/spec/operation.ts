/** The operations of the etcd model, as parsed. A revision of 0 is one that the history does not tell. */

/** A key's content. A value that was recorded as a hash is `#` and that hash; any other is `=` and its text. */
export interface Stored {
  readonly value: string;
  readonly mod: number;
  readonly version: number;
}

export interface Found extends Stored {
  readonly key: string;
}

/** From `start` up to but not including `end`. With no end it is one key, and an end of "\0" is no bound. */
export interface Span {
  readonly start: string;
  readonly end: string;
}

export interface Listing {
  readonly found: readonly Found[];
  readonly count: number;
}

export type Step =
  | ({
      readonly f: "range";
      readonly limit: number;
      readonly keysOnly: boolean;
      readonly result: Listing | undefined;
    } & Span)
  | { readonly f: "put"; readonly key: string; readonly value: string; readonly lease: string }
  | { readonly f: "delete"; readonly key: string; readonly deleted: number | undefined };

export type RangeStep = Extract<Step, { f: "range" }>;

/** It compares the version if that is positive, and otherwise the revision of the last change. */
export interface Condition {
  readonly key: string;
  readonly mod: number;
  readonly version: number;
}

export interface WatchEvent {
  readonly revision: number;
  readonly key: string;
  /** Undefined for a deletion. */
  readonly value: string | undefined;
  readonly isCreate: boolean | undefined;
  readonly previous: Stored | undefined;
}

export type Refusal = "compacted" | "future";

/** `revision` is that of the answer's header. */
export type EtcdOp = { readonly revision: number; readonly isAcknowledged: boolean; readonly writes: boolean } & (
  | {
      readonly f: "txn";
      readonly conditions: readonly Condition[];
      readonly success: readonly Step[];
      readonly failure: readonly Step[];
      /** Whether the conditions held, if that is known. */
      readonly succeeded: boolean | undefined;
    }
  | { readonly f: "range"; readonly step: RangeStep; readonly at: number; readonly refusal: Refusal | undefined }
  | { readonly f: "grant" | "revoke"; readonly lease: string }
  | { readonly f: "compact"; readonly at: number; readonly refusal: Refusal | undefined }
  | WatchOp
);

/** One response: all the matching events from the revision `from`, up to its last or to `progress`. */
export interface WatchOp {
  readonly f: "watch";
  readonly key: string;
  readonly isPrefix: boolean;
  readonly from: number;
  /** An earlier response of the same watch has reached `from`. */
  readonly continues: boolean;
  readonly events: readonly WatchEvent[];
  readonly progress: number;
}

const NO_STEPS: readonly Step[] = [];

/** The steps that an answer shows to have run. */
export function takenSteps(op: EtcdOp): readonly Step[] {
  if (op.f === "range") return op.refusal ? NO_STEPS : [op.step];
  return op.f !== "txn" || op.succeeded === undefined ? NO_STEPS : op.succeeded ? op.success : op.failure;
}

/** The puts and deletes of both branches. */
export function writesOf(op: EtcdOp): Exclude<Step, RangeStep>[] {
  return op.f === "txn" ? [...op.success, ...op.failure].filter((step) => step.f !== "range") : [];
}

export function covers({ start, end }: Span, key: string): boolean {
  return end === "" ? key === start : key >= start && (end === "\0" || key < end);
}

export function watches({ key, isPrefix }: WatchOp, other: string): boolean {
  return isPrefix ? other.startsWith(key) : other === key;
}

/** The revision that the response accounts for everything up to. */
export function reachOf({ events, progress }: WatchOp): number {
  return events.at(-1)?.revision ?? progress;
}

/** What the timeline of a run is drawn from. Its axis is the position of events in the history, from 0. */

export interface Place {
  readonly at: number;
  /** The event's name in a report, and its time since the first event, as text. */
  readonly event: number;
  readonly time?: string;
}

export interface Bar extends Place {
  /** Its completion, or the end of the history if it has none. */
  readonly to: number;
  /** A lane passes to another client once its own has done. */
  readonly lane: number;
  readonly client: string;
  readonly outcome: string;
  readonly label: string;
}

/** How many of the operations that began in a stretch were `ok`, `fail` and `info`. */
export interface Column extends Place {
  readonly to: number;
  readonly counts: readonly number[];
}

export interface Band {
  readonly at: number;
  readonly to: number;
  readonly label: string;
}

export interface View {
  readonly from: number;
  readonly to: number;
  /** Only the operations on this key, or "" for all. */
  readonly key: string;
}

/** It has `columns` where the bars would be too many. */
export interface Slice extends View {
  readonly bars?: readonly Bar[];
  readonly columns?: readonly Column[];
  readonly faults: readonly Band[];
}

/** One operation, or one event of the nemesis, with its events as they were recorded. */
export interface WholeCall {
  readonly at: number;
  readonly to: number;
  readonly facts: string;
  readonly events: string;
}

export interface Outline {
  readonly events: number;
  readonly view: View;
  /** By the position of its first event, each operation that an anomaly names. */
  readonly roles: { readonly [at: number]: string };
  /** Where slices and calls are fetched from, with a query to add to. */
  readonly source?: { readonly path: string; readonly query: string };
  /** A page that stands alone holds the whole run as columns, and the calls of a few stretches. */
  readonly held?: {
    readonly whole: Slice;
    readonly stretches: readonly Omit<View, "key">[];
    readonly bars: readonly (Bar & Omit<WholeCall, "at" | "to"> & { readonly keys: readonly string[] })[];
  };
}

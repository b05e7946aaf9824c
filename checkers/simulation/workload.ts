/** A workload says what clients ask. It knows nothing of the store that answers, which may be a real one. */

import type { Value } from "../../histories/history.ts";

/** The fields of an invocation. As an interface, it would not fit the recorder's `Operation`. */
export type Call = {
  readonly f: string;
  readonly key?: Value;
  readonly value: Value;
};

export interface Workload<C extends Call = Call> {
  /** The next call of a client. Clients count from 0, and keep their number after a timeout. */
  next(client: number): C;
  /** What to ask, one call at a time, once all clients are done. */
  finalCalls?(): Iterable<C>;
}

/** The host of assembly/dash.ts, a quick try at a legal order of one register's operations. */

import { Kernels, MAX_INTS, type Workspace } from "../../../graph/workspace.ts";
import { EXPLAINED, PAUSED, ROW, TABLE_INTS } from "./dash-layout.ts";

export const MAX_ROWS = (MAX_INTS - TABLE_INTS) / ROW;

const kernels = new Kernels<"begin" | "resume">(new URL("./dash.wasm", import.meta.url));

/** It is good until the next is made. */
export class Dash {
  /** For the caller to fill. */
  readonly rows: Int32Array;
  private readonly workspace: Workspace<"begin" | "resume">;

  constructor(rowCount: number) {
    this.workspace = kernels.open(TABLE_INTS + ROW * rowCount);
    this.workspace.ints(TABLE_INTS).fill(0);
    this.rows = this.workspace.ints(ROW * rowCount);
  }

  /** Whether it finds an order of the rows from `first` up to `last`, which are in order of `START`. */
  explains(first: number, last: number, initial: number): boolean {
    let status = this.workspace.run("begin", [this.rows], first, last, initial);
    while (status === PAUSED) status = this.workspace.run("resume", []);
    return status === EXPLAINED;
  }
}

/** One line on a terminal that says how a long check is going. It needs no timer, as a check does not yield. */

import { writeSync } from "node:fs";
import { createRequire } from "node:module";
import type * as Tty from "node:tty";
import { printableLine } from "../report/printable.ts";

const STANDARD_ERROR = 2;
const QUIET_MILLIS = 500;
const REDRAW_MILLIS = 100;
const ERASE_LINE = "\r\u001b[K";

type Terminal = Pick<Tty.WriteStream, "isTTY" | "columns" | "write">;

export class ProgressLine {
  private readonly file: string;
  /** It is opened once there is something to show, so a short check never loads what that takes. */
  private terminal: Terminal | undefined;
  private readonly started = Date.now();
  private drawnAt: number | undefined;

  constructor(file: string, terminal?: Terminal) {
    this.terminal = terminal;
    this.file = file;
  }

  readonly show = (stage: string, share?: number): void => {
    const now = Date.now();
    if (now - this.started < QUIET_MILLIS) return;
    this.terminal ??= standardError();
    if (!this.terminal.isTTY) return;
    if (stage.startsWith("reading") && now - (this.drawnAt ?? 0) < REDRAW_MILLIS) return;
    this.drawnAt = now;
    const text = printableLine(`${stage}${share === undefined ? "" : ` (${Math.floor(100 * share)}%)`}: ${this.file}`);
    this.terminal.write(`${ERASE_LINE}${text.slice(0, (this.terminal.columns || 80) - 1)}`);
  };

  readonly clear = (): void => {
    if (this.drawnAt !== undefined) this.terminal?.write(ERASE_LINE);
  };
}

/** `process.stderr` is no terminal on another thread than the main one, and is written only when that thread yields. */
function standardError(): Terminal {
  const { isatty, WriteStream } = createRequire(import.meta.url)("node:tty") as typeof Tty;
  const isTTY = isatty(STANDARD_ERROR);
  const columns = isTTY ? new WriteStream(STANDARD_ERROR).columns : 0;
  return { isTTY, columns, write: (text) => writeSync(STANDARD_ERROR, text as string) > 0 };
}

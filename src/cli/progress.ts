/** One line on a terminal that says how a long check is going. It needs no timer, as a check does not yield. */

import { writeSync } from "node:fs";
import { isatty, WriteStream } from "node:tty";
import { printableLine } from "../report/printable.ts";

const STANDARD_ERROR = 2;
const QUIET_MILLIS = 500;
const REDRAW_MILLIS = 100;
const ERASE_LINE = "\r\u001b[K";

type Terminal = Pick<WriteStream, "isTTY" | "columns" | "write">;

export class ProgressLine {
  private readonly file: string;
  private readonly terminal: Terminal | undefined;
  private readonly started = Date.now();
  private drawnAt: number | undefined;

  constructor(file: string, terminal = standardError()) {
    this.terminal = terminal;
    this.file = file;
  }

  readonly show = (stage: string, share?: number): void => {
    const now = Date.now();
    if (!this.terminal?.isTTY || now - this.started < QUIET_MILLIS) return;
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
function standardError(): Terminal | undefined {
  if (!isatty(STANDARD_ERROR)) return undefined;
  const { columns } = new WriteStream(STANDARD_ERROR);
  return { isTTY: true, columns, write: (text) => writeSync(STANDARD_ERROR, text as string) > 0 };
}

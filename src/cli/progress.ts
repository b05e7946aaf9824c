/** One line on a terminal that says how a long check is going. It needs no timer, as a check does not yield. */

import { printable } from "../report/printable.ts";

const QUIET_MILLIS = 500;
const REDRAW_MILLIS = 100;
const ERASE_LINE = "\r\u001b[K";

export class ProgressLine {
  private readonly file: string;
  private readonly terminal: NodeJS.WriteStream;
  private readonly started = performance.now();
  private drawnAt: number | undefined;

  constructor(file: string, terminal: NodeJS.WriteStream) {
    this.file = file;
    this.terminal = terminal;
  }

  readonly show = (stage: string, share?: number): void => {
    const now = performance.now();
    if (!this.terminal.isTTY || now - this.started < QUIET_MILLIS) return;
    if (stage.startsWith("reading") && now - (this.drawnAt ?? 0) < REDRAW_MILLIS) return;
    this.drawnAt = now;
    const text = printable(`${stage}${share === undefined ? "" : ` (${Math.floor(100 * share)}%)`}: ${this.file}`);
    this.terminal.write(`${ERASE_LINE}${text.slice(0, (this.terminal.columns || 80) - 1)}`);
  };

  readonly clear = (): void => {
    if (this.drawnAt !== undefined) this.terminal.write(ERASE_LINE);
  };
}

/** The host of assembly/json.ts, for JSON objects that are bare or in an array. */

import type { HistoryBuilder } from "../builder.ts";
import { closeTaggedMap } from "../json-tags.ts";
import { floatOf } from "../numbers.ts";
import { type TextExports, TextScanner } from "./text-scanner.ts";

const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const NUMBER_SYNTAX = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

export class JsonScanner extends TextScanner<TextExports> {
  constructor(out: HistoryBuilder) {
    super("json", out);
  }

  protected closerOf(opener: number): number {
    return opener === OPEN_LIST ? CLOSE_LIST : 0;
  }

  protected addRareValue(start: number, stop: number): void {
    const word = this.bytesAt(start, stop).toString("latin1");
    if (!NUMBER_SYNTAX.test(word)) this.badWord(start, stop);
    this.addNumber(floatOf(word, this.currentLine));
  }

  protected unescaped(literal: string): string | undefined {
    try {
      return JSON.parse(literal) as string;
    } catch {
      return undefined;
    }
  }

  protected closeTaggedMap(head: number, stop: number): number {
    return closeTaggedMap(this.scanned, head, stop);
  }
}

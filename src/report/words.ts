/** Numbers, times and names as reports spell them. */

import type { Fault } from "../../checkers/engine/report.ts";
import { brief } from "../../histories/json.ts";

/** 1234567 as 1,234,567, without loading locale data. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** A name from the history, quoted unless it is a plain word, so that it cannot pass for a line of the report. */
export function oneLine(name: string): string {
  return /^[\w.:@/-]+$/.test(name) ? name : brief(name);
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** In the unit that suits it. */
export function timeText(nanos: number, figures = 3): string {
  const size = Math.abs(nanos);
  const [unit, name] = size >= 1e9 ? [1e9, "s"] : size >= 1e6 ? [1e6, "ms"] : size >= 1e3 ? [1e3, "µs"] : [1, "ns"];
  return nanos === 0 ? "0" : `${Number((nanos / unit).toPrecision(figures))} ${name}`;
}

export function clipped(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).toWellFormed()}…`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** `writesRead` as `writes read`. */
export function spaced(name: string): string {
  return name.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
}

/** A coordinate, with no more digits than a screen can show. */
export function rounded(number: number): number {
  return Math.round(number * 10) / 10;
}

export function faultName({ f, target }: { readonly f: string; readonly target?: string }): string {
  return clipped(target ? `${f || "fault"} ${target}` : f || "fault", 120);
}

export function faultEvents({ from, to }: Fault): string {
  return to === from ? `event ${from}` : to === null ? `from event ${from} on` : `events ${from} to ${to}`;
}

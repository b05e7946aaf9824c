/** The source of a vitest regression test. Whatever comes from the history goes into string literals, and nowhere else. */

import type { CheckOptions } from "../../checkers/options.ts";
import type { Shrunk } from "../../checkers/shrink.ts";
import type { Event } from "../../histories/history.ts";

/** `modelPath` leads from the test's folder to the user's own model, name by name. */
export function regressionTest(shrunk: Shrunk, options: CheckOptions, modelPath?: readonly string[]): string {
  const { events, report, anomaly, twin } = shrunk;
  const url = modelPath && `./${modelPath.map(encodeURIComponent).join("/")}`;
  const model = url ? `new URL(${literal(url)}, import.meta.url)` : literal(report.model);
  const others = Object.entries(options).filter(([name]) => name !== "model");
  const fields = [`model: ${model}`, ...others.map(([name, value]) => `${name}: ${literal(value)}`)];
  const failing = [
    `test(${literal(`this history shows ${anomaly.type}`)}, async () => {`,
    ...checking(events),
    '  expect(report.verdict).toBe("invalid");',
    `  expect(report.anomalyTypes).toContain(${literal(anomaly.type)});`,
    "});",
  ];
  const control = twin && [
    "",
    `test(${literal(`it shows no anomaly if ${twin.change}`)}, async () => {`,
    ...checking(twin.events),
    `  expect(report.verdict).toBe(${literal(twin.verdict)});`,
    "});",
  ];
  const head = [
    "// Written by `alibi shrink`. Each index names an event of the original history.",
    'import { check } from "alibi-checker";',
    'import { expect, test } from "vitest";',
    "",
    `const options = { ${fields.join(", ")} };`,
    "",
  ];
  return `${[...head, ...failing, ...(control ?? [])].join("\n")}\n`;
}

function checking(events: readonly Event[]): string[] {
  return ["  const report = await check([", ...events.map((event) => `    ${literal(event)},`), "  ], options);"];
}

/** JavaScript for a value. JSON will not do: it has no `bigint`, and as code its `"__proto__"` sets a prototype. */
function literal(value: unknown): string {
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "string") return JSON.stringify(value).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, escaped);
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  const fields = Object.entries(value).map(([name, item]) => `${propertyName(name)}: ${literal(item)}`);
  return fields.length === 0 ? "{}" : `{ ${fields.join(", ")} }`;
}

function propertyName(name: string): string {
  return name === "__proto__" ? `[${literal(name)}]` : /^[a-z]\w*$/i.test(name) ? name : literal(name);
}

/** Controls and marks of direction would make the file read otherwise than it runs. */
function escaped(character: string): string {
  return `\\u{${character.codePointAt(0)!.toString(16)}}`;
}

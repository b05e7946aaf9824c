import { readFileSync } from "node:fs";

/** The code blocks of docs/recording.md in one language. */
export function examples(language: string) {
  const blocks = readFileSync("docs/recording.md", "utf8").matchAll(/^```(\w+)\n(.*?)^```$/gms);
  return [...blocks].filter(([, name]) => name === language).map(([, , code]) => code!);
}

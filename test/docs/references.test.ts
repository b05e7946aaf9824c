/** What the manual names must exist: pages, headings, commands, flags and scripts. */

import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import { describe, expect, test, vi } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { blocksOf, PAGES, proseOf, textOf } from "./pages.ts";

/** Flags of other programs, where prose names them. */
const FOREIGN_FLAGS = {
  "docs/installing.md": ["--omit"],
  "docs/databases.md": ["--log-level"],
  "docs/ceph.md": ["--conf", "--op"],
};

const alibi = await declaredCommands();
const benchFlags = flagsIn(readFileSync("bench/main.ts", "utf8"));

/** The command line as its entry point declares it, with nothing run. */
async function declaredCommands(): Promise<Command> {
  const { Command } = createRequire(import.meta.url)("commander");
  const parse = vi.spyOn(Command.prototype, "parseAsync").mockResolvedValue(undefined);
  await import("../../src/cli/main.ts");
  return parse.mock.contexts[0];
}

function flagsIn(text: string): string[] {
  return text.match(/(?<![\w-])(--[a-z][\w-]*|-[a-z])(?![\w-])/g) ?? [];
}

function flagsOf(command: Command): string[] {
  const own = command.options.flatMap(({ flags }) => flagsIn(flags));
  return ["--help", ...own, ...command.commands.flatMap(flagsOf)];
}

function linksOf(page: string) {
  return [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    target: path ? join(dirname(page), path) : page,
    anchor,
  }));
}

function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

const spansOf = (page: string) => [...proseOf(page).matchAll(/`([^`]+)`/g)].map(([, span]) => span);

describe.each(PAGES)("%s", (page) => {
  test("links to files and headings that exist", () => {
    const broken = linksOf(page).filter(
      ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor)),
    );
    expect(broken).toEqual([]);
  });

  test("gives each command only flags that it has", () => {
    const shell = blocksOf(page).filter(({ language }) => language === "sh" || language === "console");
    const code = [...spansOf(page), ...shell.map(({ code }) => code.replaceAll("\\\n", ""))].join("\n");
    for (const [line, name] of code.matchAll(/(?:\balibi|cli\.js) ([a-z]+)[^|&#\n]*/g)) {
      const command = alibi.commands.find((command) => command.name() === name);
      expect(command, line).toBeDefined();
      expect(flagsOf(command), line).toEqual(expect.arrayContaining(flagsIn(line)));
    }
  });

  test("names only flags and scripts that exist", () => {
    const known = [...flagsOf(alibi), ...benchFlags, ...(FOREIGN_FLAGS[page] ?? [])];
    const named = spansOf(page).flatMap((span) => (span.startsWith("-") ? flagsIn(span) : []));
    expect(named.filter((flag) => !known.includes(flag))).toEqual([]);
    const scripts = [...textOf(page).matchAll(/npm run ([\w:]+)/g)].map(([, name]) => name);
    expect(scripts.filter((name) => !(name in manifest.scripts))).toEqual([]);
  });

  test("never fetches the package by name, since a registry's would be someone else's", () => {
    expect(textOf(page)).not.toMatch(/\b(npx|npm (i|install|add|exec))( -\S+)* alibi(-checker)?(?![\w-])/);
  });
});

test("the README links to every page", () => {
  expect(linksOf("README.md").map(({ target }) => target)).toEqual(expect.arrayContaining(PAGES.slice(1)));
});

test("the pages that the source points to exist", () => {
  const folders = ["src", "workers", "checkers", "histories", "bench", "recorders"];
  const named = execFileSync("grep", ["-rhoE", "docs/[a-z-]+\\.md", ...folders], { encoding: "utf8" });
  expect(PAGES).toEqual(expect.arrayContaining([...new Set(named.trim().split("\n"))]));
});

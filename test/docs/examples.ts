/**
 * Follows a page as a reader would: in one shell, in a folder with the samples and the package, and with a service in
 * `ALIBI_SERVER`.
 *
 * - A block with a file's name is saved.
 * - In a `console` block, each `$` line is run, and must print the lines below it.
 * - An `sh` block is run, and must print the `text` block after it, if there is one.
 * - A `js` or `ts` block is run, and must print the comment at the end of each `console.log` line.
 * - A `jsonl` block must be a history.
 *
 * In shown output, `…` stands for any text. A verdict's exit status is no failure, and any other but 0 is.
 */

import assert from "node:assert";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "vitest";
import { CLI, start, temporaryFolder } from "../recorder/rig.ts";
import { type Block, blocksOf, PAGES } from "./pages.ts";

interface ExampleStep {
  readonly command: string;
  readonly shown?: string;
}

/** Their examples start clusters or agents. test/chaos/, test/agent/ and test/real/ run those. */
const CHAOS_PAGES = /\/(chaos|disk-faults|subjects|databases|ceph|findings|gate|agents|campaigns)\.md$/;
/** These install, measure, never end or need another terminal. test/package/, test/bench/ and test/system/ run most. */
const NOT_RUN = /\bnpm |\balibi (serve|worker|campaign)\b| 7400\b/;
/** The guide's gate makes ten real runs. */
const IS_SLOW = /\balibi gate /;
/** The guide's scenario needs a C compiler. */
const OTHER_PROGRAMS = /\b(python3|curl|go) |\bbefore\.yaml/;

const EDN = "{:process 0, :type :ok, :f :txn, :value [[:append :x 1]]}\n";
/** Stand-ins for the reader's own files. */
const READERS_FILES = { "history.edn": EDN, "history.edn.gz": gzipSync(EDN) };

const PRELUDE = `set -eo pipefail
exec 2>&1
alibi() { node "$CLI" "$@" || [[ $? == [13] ]]; }`;

const FOLLOWED = PAGES.filter((page) => !CHAOS_PAGES.test(page) && stepsOf(page).length > 0);
export const SYSTEM_PAGES = FOLLOWED.filter((page) => OTHER_PROGRAMS.test(scriptOf(page)));
export const NODE_PAGES = FOLLOWED.filter((page) => !SYSTEM_PAGES.includes(page));

export async function follow(page: string, theService: () => Promise<{ url: string }>, env = {}) {
  const script = scriptOf(page);
  const ALIBI_SERVER = script.includes("ALIBI_SERVER") ? (await theService()).url : "";
  const TSX = resolve("node_modules/tsx/dist/esm/index.mjs");
  const shell = start(["bash", "-c", script], { cwd: folderOf(page), env: { ...env, CLI, TSX, ALIBI_SERVER } });
  const status = await shell.exit;
  const outputs = shell.stdout.split("\0");
  const steps = stepsOf(page);
  expect(status, `${steps[outputs.length - 1]?.command}\n${outputs.at(-1)}`).toBe(0);
  for (const [i, { command, shown }] of steps.entries()) {
    if (shown !== undefined && !fits(outputs[i], shown)) expect.soft(outputs[i], command).toBe(shown);
  }
}

/** A project that has the package installed, and the files of the page. */
export function folderOf(page: string): string {
  const folder = temporaryFolder();
  const links = {
    "node_modules/alibi-checker": ".",
    "histories/samples": "histories/samples",
  };
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    symlinkSync(resolve(target), join(folder, name));
  }
  for (const [name, content] of Object.entries(READERS_FILES)) writeFileSync(join(folder, name), content);
  for (const [i, block] of blocksOf(page).entries()) writeFileSync(join(folder, fileOf(block, i)), block.code);
  return folder;
}

function fileOf({ file, language }: Block, i: number): string {
  return file ?? `block-${i}.${{ js: "mjs", ts: "mts" }[language] ?? language}`;
}

function scriptOf(page: string): string {
  return [PRELUDE, ...stepsOf(page).map(({ command }) => `${command}\nprintf '\\0'`)].join("\n");
}

function stepsOf(page: string): ExampleStep[] {
  const blocks = blocksOf(page);
  return blocks.flatMap((block, i): ExampleStep[] => {
    if (block.file) return [];
    switch (block.language) {
      case "console":
        return [...block.code.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)].map(([, command, shown]) => ({
          command,
          shown,
        }));
      case "sh": {
        const command = block.code.replace("npm ci && node dist/cli.js", "alibi");
        const shown = blocks[i + 1]?.language === "text" ? blocks[i + 1].code : undefined;
        return NOT_RUN.test(command) || (IS_SLOW.test(command) && !process.env.ALIBI_SEEDS) ? [] : [{ command, shown }];
      }
      case "text":
        assert.equal(blocks[i - 1]?.language, "sh", `${page} shows output with no command:\n${block.code}`);
        return [];
      case "js":
      case "ts": {
        const lines = [...block.code.matchAll(/^console\.log\(.*?(?:; \/\/ (.*))?$/gm)].map(([, line]) => line ?? "…");
        const loader = block.language === "ts" ? '--import "$TSX"' : "";
        return [{ command: `node ${loader} ${fileOf(block, i)}`, shown: lines.join("\n") }];
      }
      case "jsonl":
        return [{ command: `alibi check ${fileOf(block, i)}` }];
      default:
        return [];
    }
  });
}

function fits(output: string, shown: string): boolean {
  const pieces = shown.trimEnd().split("…");
  const pattern = pieces.map((piece) => piece.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join(".*");
  return new RegExp(`^${pattern}$`, "s").test(output.trimEnd());
}

#!/usr/bin/env node
/** The `alibi` command. `check` has a build of its own, which starts sooner; rollup.config.js says why. */

import { createRequire } from "node:module";

type Build = { runCommand(): Promise<void> };

const build: Build =
  process.argv[2] === "check" ? createRequire(import.meta.url)("./check-main.cjs") : await import("./commands.ts");
// Awaiting it gives work that never ends a status other than 0, which would mean `valid`.
await build.runCommand();

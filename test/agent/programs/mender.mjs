// A scripted agent for replicated-store.mjs. It tells from the brief which flaw to take out of the build.

import { readFileSync, writeFileSync } from "node:fs";

const brief = readFileSync(0, "utf8");
const flaw = /^# Finding .*garbage/m.test(brief) ? "garbage" : brief.includes("| damage: lasting") ? "hole" : "stale";
const without = (_, list) => `FLAWS = ${JSON.stringify(JSON.parse(list).filter((other) => other !== flaw))}`;
writeFileSync(process.argv[2], readFileSync(process.argv[2], "utf8").replace(/FLAWS = (\[.*\])/, without));
console.log(flaw);

/** Runs the examples of the manual's pages on agents and campaigns. */

import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { loadCampaign } from "../../src/agent/campaign/file.ts";
import { codeOf, textOf } from "../docs/pages.ts";
import { alibi } from "../server/harness.ts";
import { connect, folderWith } from "./harness.ts";

const [old, changed, ...campaigns] = codeOf("agents.md", "yaml");
const BUILDS = { "old.yaml": old, "new.yaml": changed };

test("the first campaign prints what the manual shows", async () => {
  const cwd = folderWith({ "night.yaml": codeOf("campaigns.md", "yaml")[0].replace(/^until:.*/m, "") });
  const { stdout } = await alibi(["campaign", "night.yaml"], { cwd });
  expect(`$ alibi campaign night.yaml\n${stdout.replaceAll(cwd, "…")}`).toBe(codeOf("campaigns.md", "console")[0]);
});

test.each([...campaigns, ...codeOf("campaigns.md", "yaml")].map((code, i) => [i + 1, parse(code)]))(
  "campaign %i loads",
  (_, fields) => {
    const cwd = folderWith({ ...BUILDS, "night.json": { scenarios: ["old.yaml"], trials: 1, ...fields } });
    expect(loadCampaign(join(cwd, "night.json")).entries).toHaveLength(fields.scenarios?.length ?? 1);
  },
);

test("the configuration for Claude Code starts a server with the tools and scenarios that the manual names", async () => {
  const [, , ...flags] = JSON.parse(codeOf("agents.md", "json")[0]).mcpServers.alibi.args;
  const { client, call } = await connect(folderWith(BUILDS), flags);
  expect((await call("list_scenarios")).scenarios.map(({ scenario }) => scenario)).toEqual(["old", "new"]);
  const listed = /^## The tools$(.*?)^- /ms.exec(textOf("docs/agents.md"))[1].match(/^\| `[^|]*/gm);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name).sort()).toEqual(listed.join().match(/\w+/g).sort());
});

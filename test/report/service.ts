/** A service whose runs are made with a recorder's token, for the tests of its pages. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { newFolder, serve as startServer } from "../server/harness.ts";

export const TOKENS = { record: "record-0123456789abcdef", read: "read-0123456789abcdef" };

export async function serve({ withTokens = false } = {}) {
  const tokens = join(newFolder(), "tokens.json");
  const grants = Object.entries(TOKENS).map(([right, token]) => ({ name: right, token, rights: [right] }));
  writeFileSync(tokens, JSON.stringify(grants));
  const { url, post, send, run, stop, remove } = await startServer({ flags: withTokens ? ["--tokens", tokens] : [] });
  const headers = { authorization: `Bearer ${TOKENS.record}` };
  const create = async (settings) => {
    const { id } = (await post("/v1/runs", settings, headers)).body;
    return {
      id,
      add: (events) => run(id).add(events, "", headers),
      seal: () => send("POST", `/v1/runs/${id}/seal`, undefined, headers),
    };
  };
  return { url, create, remove, stop: () => stop("SIGTERM") };
}

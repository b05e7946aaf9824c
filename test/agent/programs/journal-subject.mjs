// The subject for journal-daemon.mjs and grumbler-daemon.mjs.

import { copyFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export default {
  name: "journal",
  models: ["set"],
  async start(site) {
    console.log("A subject may print what it likes.");
    const port = await site.port();
    const script = fileURLToPath(new URL(`${site.settings.daemon ?? "journal"}-daemon.mjs`, import.meta.url));
    const args = [script, String(port), String(site.settings.crashAfter ?? -1)];
    const daemon = site.daemon("n1", { program: process.execPath, args });
    await daemon.start();
    const send = (call, signal) =>
      new Promise((resolve, reject) => {
        const url = `http://127.0.0.1:${port}/${encodeURIComponent(JSON.stringify(call))}`;
        get(url, { signal }, (response) => resolve(json(response))).on("error", reject);
      });
    return {
      nodes: [{ name: "n1", address: `127.0.0.1:${port}`, process: daemon }],
      ready: (signal) => send({ f: "read" }, signal),
      client: async () => ({ node: "n1", perform: (call, { signal }) => send(call, signal), close() {} }),
      state: async (folder) => copyFileSync(join(site.folder, "journal"), join(folder, "journal")),
    };
  },
};

/** The tools that read a run's folder. Each call reads a bounded part of it, and nothing outside it. */

import { statSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import { z } from "zod";
import { AlibiError } from "../../../histories/errors.ts";
import { brief } from "../../../histories/json.ts";
import { filesIn, linesIn } from "../../chaos/record/run-folder.ts";
import { runPath } from "../../client/service.ts";
import type { Account } from "../../contracts/account.ts";
import { MAX_LINE_LENGTH, pageOf } from "../answers.ts";
import { Folders } from "./folders.ts";
import { ID, LIMIT, OFFSET, type Toolbox, type Workshop } from "./toolbox.ts";

const READ_BYTES = 8000;
const SEARCH_BYTES = 64 << 20;
const MAX_LINE_BYTES = 1 << 20;
const MAX_MATCHES = 20;
const NEWLINE = 10;
const FILE = z.string().min(1).max(1000).describe("As list_evidence gives it");
const BYTE = z.int().min(0).default(0).describe("Where to start, in bytes");

export function accountOfRun({ service }: Workshop, run: string): Promise<Account> {
  return service.json({ path: `${runPath(run)}/account` });
}

/** The folder of a run on the service, if it lies where the agent may read. */
export async function folderOfRun(workshop: Workshop, run: string): Promise<string> {
  const { folder } = await accountOfRun(workshop, run);
  if (folder === undefined) throw new AlibiError("refused", "the run has not ended, so it has no folder yet");
  const result = workshop.folders.fileAt(join(folder, "run.json"));
  // An account can name any folder.
  if ((await readFile(result, "utf8")).includes(`"run":"${run}"`)) return dirname(result);
  throw new AlibiError("unreadable", `${brief(folder, MAX_LINE_LENGTH)} is not the folder of that run`);
}

export function addEvidenceTools(tools: Toolbox, workshop: Workshop): void {
  const fileAt = (folder: string, file: string): string => new Folders([], folder).fileAt(join(folder, file));

  tools.add(
    "list_evidence",
    {
      description: "List the files in a run's folder: its daemons' logs, the subject's state, and the shrunk cases.",
      input: { run: ID, offset: OFFSET, limit: LIMIT },
    },
    async ({ run, ...paging }) => {
      const folder = await folderOfRun(workshop, run);
      const { items, ...page } = pageOf(filesIn(folder), paging, (file) => ({
        file,
        bytes: statSync(join(folder, file)).size,
      }));
      return { run, ...page, untrusted: { files: items } };
    },
  );

  tools.add(
    "read_evidence",
    {
      description: `Read up to ${READ_BYTES} bytes of a file in a run's folder.`,
      input: { run: ID, file: FILE, byte: BYTE },
    },
    async ({ run, file, byte }) => {
      const handle = await open(fileAt(await folderOfRun(workshop, run), file));
      try {
        const { size } = await handle.stat();
        const { buffer, bytesRead } = await handle.read(Buffer.alloc(READ_BYTES), 0, READ_BYTES, byte);
        const end = byte + bytesRead < size ? buffer.lastIndexOf(NEWLINE) + 1 || bytesRead : bytesRead;
        const nextByte = byte + end < size ? byte + end : undefined;
        return { run, bytes: size, nextByte, untrusted: { text: buffer.toString("utf8", 0, end) } };
      } finally {
        await handle.close();
      }
    },
  );

  tools.add(
    "search_evidence",
    {
      description:
        "Find the lines of a run's logs and evidence that hold some text, in any letter case. It is no pattern.",
      input: {
        run: ID,
        text: z.string().min(1).max(200),
        under: FILE.optional().describe("One file, or a folder such as logs. By default, every file"),
        after: z.strictObject({ file: FILE, byte: BYTE }).optional().describe("The `next` of the answer before"),
      },
    },
    async ({ run, text, under, after }, signal) => {
      const folder = await folderOfRun(workshop, run);
      const place = under === undefined ? "" : join(under, sep);
      const files = filesIn(folder).filter((file) => `${file}${sep}`.startsWith(place));
      if (files.length === 0) throw new AlibiError("usage", `the run's folder has no ${brief(under)}`);
      const matches: object[] = [];
      let room = SEARCH_BYTES;
      for (const file of files.filter((one) => !after || one >= after.file)) {
        const start = file === after?.file ? after.byte : 0;
        for await (const { byte, bytes } of linesIn(fileAt(folder, file), {
          start,
          signal,
          maxBytes: MAX_LINE_BYTES,
        })) {
          if (room <= 0 || matches.length === MAX_MATCHES) return { run, untrusted: { matches, next: { file, byte } } };
          room -= bytes.length;
          const line = bytes.toString();
          const at = line.toLowerCase().indexOf(text.toLowerCase());
          const from = Math.max(0, at - MAX_LINE_LENGTH / 2);
          if (at >= 0)
            matches.push({
              file,
              byte,
              line: line
                .slice(from, from + MAX_LINE_LENGTH)
                .trimEnd()
                .toWellFormed(),
            });
        }
      }
      return { run, untrusted: { matches } };
    },
  );
}

import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { examples } from "./examples.ts";
import { checkedOffline, sharedService, start, temporaryFolder } from "./rig.ts";

const [FIRST, PHASES] = examples("js");
const theService = sharedService();

/** Runs the code in a project that has the package installed. */
async function run(code: string, env = {}) {
  const cwd = temporaryFolder();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(process.cwd(), join(cwd, "node_modules/alibi-checker"));
  writeFileSync(join(cwd, "example.mjs"), code);
  const program = start([process.execPath, "example.mjs"], { cwd, env });
  expect([await program.exit, program.stderr]).toEqual([0, ""]);
  return { stdout: program.stdout, history: readFileSync(join(cwd, "history.jsonl"), "utf8") };
}

test("the first example records a valid run, to the service and to a file", async () => {
  const { stdout, history } = await run(FIRST!, { ALIBI_SERVER: (await theService()).url });
  expect(stdout).toBe("valid\n");
  expect(JSON.parse(checkedOffline(history))).toMatchObject({ verdict: "valid", coverage: { operations: 600 } });
});

test("a program that forgets to close still ends, and its run is no pass", async () => {
  const service = await theService();
  const forgetful = FIRST!.replace("(await recorder.seal()).verdict", "recorder.run");
  const { stdout } = await run(forgetful, { ALIBI_SERVER: service.url });
  expect(await service.seal(stdout.trim())).toMatchObject({ verdict: "unknown" });
});

test("the SQL example tells errors apart by their phase", async () => {
  const { stdout } = await run(`${PHASES}
    import { openRecorder } from "alibi-checker/recorder";
    const client = (await openRecorder({ file: "history.jsonl" })).client();
    for (const [at, code] of [["UPDATE", "ECONNRESET"], ["COMMIT", "ECONNRESET"], ["COMMIT", "40001"], ["never"]]) {
      const query = (sql) => {
        if (sql.startsWith(at)) throw Object.assign(new Error(), { code });
      };
      console.log((await write(client, () => ({ query }), "x", 1)).type);
    }`);
  expect(stdout).toBe("fail\ninfo\nfail\nok\n");
});

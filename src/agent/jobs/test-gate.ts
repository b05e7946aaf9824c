/** The gate for a bug that is too slow to show in trials: a test and a control, each run before and after the change. */

import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { AlibiError } from "../../../histories/errors.ts";
import { brief, toJson } from "../../../histories/json.ts";
import { DEFAULT_OUT } from "../../chaos/run/result.ts";
import { FindingsClient } from "../../client/findings.ts";
import { usingService } from "../../client/service.ts";
import { isUnsettled } from "../../contracts/findings.ts";
import { isFolder, orUnwritable } from "../../files.ts";
import { SIDES } from "../../gate/result.ts";
import { COMMANDS, type CommandRun, judgeTests, type TestGateResult } from "../../gate/tests.ts";
import { newId } from "../../server/ids.ts";
import { runCommand, type Supervisor } from "./command.ts";

/** The operator's. Each command is a line for `sh`. */
export interface TestTerms {
  readonly preDir: string;
  readonly postDir: string;
  readonly test: string;
  readonly control: string;
  /** For each of the four runs. */
  readonly timeoutMs?: number;
}

export interface TestGateOptions extends TestTerms {
  readonly out?: string;
  /** A pass is recorded on it, which needs `server`. */
  readonly finding?: string;
  readonly server?: string;
  readonly token?: string;
}

const DEFAULT_TIMEOUT_MILLIS = 3_600_000;
const MAX_COMMAND_LENGTH = 4000;

export function vetTestTerms({ preDir, postDir, test, control }: TestTerms): void {
  const missing = [preDir, postDir].find((folder) => !isFolder(folder));
  if (missing !== undefined) throw new AlibiError("usage", `${brief(missing, 300)} is no folder`);
  if (realpathSync(preDir) === realpathSync(postDir)) {
    throw new AlibiError("usage", "the folders before and after the change are one and the same");
  }
  if ([test, control].some((command) => command.trim() === "" || command.length > MAX_COMMAND_LENGTH)) {
    throw new AlibiError(
      "usage",
      `the test and the control each need a command, of ${MAX_COMMAND_LENGTH} characters at most`,
    );
  }
}

export async function runTestGate(
  options: TestGateOptions,
  supervisor: Supervisor,
  log: (line: string) => void,
): Promise<TestGateResult> {
  const { finding, server, token = process.env.ALIBI_TOKEN, test, control } = options;
  vetTestTerms(options);
  if (finding === undefined) return runBoth(options, supervisor, log);
  if (server === undefined) throw new AlibiError("usage", "a test is recorded on a finding only with --server");
  return usingService(server, token, async (service) => {
    const findings = new FindingsClient(service);
    const known = await findings.get(finding);
    if (!isUnsettled(known)) throw new AlibiError("refused", `the finding ${known.id} is ${known.state}, not open`);
    const result = await runBoth(options, supervisor, log);
    if (result.outcome === "passed")
      await findings.prove(finding, { gate: result.gate, test, control, folder: result.folder });
    return result;
  });
}

async function runBoth(
  options: TestGateOptions,
  supervisor: Supervisor,
  log: (line: string) => void,
): Promise<TestGateResult> {
  const { out = DEFAULT_OUT, timeoutMs = DEFAULT_TIMEOUT_MILLIS, finding, test, control } = options;
  const gate = newId();
  const folder = resolve(out, `gate-${gate}`);
  orUnwritable(`make a folder in ${out}`, () => mkdirSync(folder, { recursive: true, mode: 0o700 }));
  const runs: CommandRun[] = [];
  for (const side of SIDES) {
    for (const command of COMMANDS) {
      if (supervisor.signal.aborted) break;
      const output = join(folder, `${side}-${command}.log`);
      const order = { command: ["sh", "-c", options[command]], cwd: options[`${side}Dir`], timeoutMs, output };
      const { status, how, millis } = await runCommand({ ...order, env: { ALIBI_FINDING: finding } }, supervisor);
      if (supervisor.signal.aborted) break;
      runs.push({ side, command, status, how, durationMs: millis, output });
      log(`${side}: the ${command} ${how}`);
    }
  }
  const result = { gate, ...judgeTests(runs), finding, test, control, folder, runs };
  writeFileSync(join(folder, "result.json"), `${toJson(result)}\n`);
  return result;
}

import { expect, test } from "vitest";
import { examples } from "../recorder/examples.ts";
import { sharedService, start, temporaryFolder } from "../recorder/rig.ts";
import { PYTHON_ENV, requireProgram } from "./programs.ts";

requireProgram("python3");
requireProgram("curl");
const theService = sharedService();

test.each([
  ["python", ["python3", "-c"], /^valid\n$/],
  ["sh", ["sh", "-ec"], /"verdict":"valid"/],
])("the %s example of docs/recording.md records a valid run", async (language, command, output) => {
  const env = { ...PYTHON_ENV, ALIBI_SERVER: (await theService()).url };
  const program = start([...command, examples(language)[0]!], { cwd: temporaryFolder(), env });
  expect([await program.exit, program.stderr]).toEqual([0, ""]);
  expect(program.stdout).toMatch(output);
});

/** What is recorded of the answer of a client that is a program. */

import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { ProgramConnection } from "../../../src/chaos/subjects/commands/connection.ts";
import { simulationNamed } from "../../../src/simulator/models.ts";

async function answered(model, call, answer) {
  const helper = { input: new PassThrough(), output: new PassThrough(), kill() {} };
  const supervisor = { simulation: simulationNamed(model), answered() {}, misbehaved() {} };
  const notes = {};
  const value = new ProgramConnection("n1", helper, supervisor).perform(call, {
    note: (more) => Object.assign(notes, more),
  });
  helper.output.write(`${JSON.stringify({ id: 1, type: "ok", ...answer })}\n`);
  return { value: await value, notes };
}

test.each([
  ["register", "read", "null", "null", true],
  ["register", "write", "1", '"OK"', false],
  ["bank", "transfer", '{"from":0,"to":1,"amount":1}', '{"rows":2}', false],
  ["list-append", "txn", '[["r",1,null]]', '[["r",1,[2]]]', true],
  ["list-append", "txn", '[["append",1,2]]', "[1]", false],
  ["rw-register", "txn", '[["delete",1]]', '[["delete",1,false]]', true],
  ["log", "poll", '[["poll"]]', '[["poll",{"0":[[0,7]]}]]', true],
  ["log", "send", '[["send",0,7]]', '[["send",0,[0,7]]]', true],
  ["log", "assign", "[0,1]", '"OK"', false],
  ["etcd", "range", '{"Range":{"Start":"k"}}', '{"Range":{"KVs":[]},"Revision":1}', true],
  ["etcd", "leaseGrant", '{"LeaseGrant":{"LeaseID":1}}', '{"Revision":2}', true],
])("in %s, a %s of %s that is answered %s takes that value: %s", async (model, f, asked, told, isTaken) => {
  const { value } = await answered(model, { f, value: JSON.parse(asked) }, { value: JSON.parse(told) });
  expect(value).toEqual(isTaken ? JSON.parse(told) : undefined);
});

test("a poll needs a value, and may say that it read its partition whole", async () => {
  const poll = { f: "poll", key: 0, value: [["poll"]] };
  await expect(answered("log", poll, {})).rejects.toThrow(/needs a value/);
  const marks = { "seek-to-beginning?": true, "final?": true };
  const { notes } = await answered("log", poll, { ...poll, value: [["poll", {}]], node: null, ...marks });
  expect(notes).toEqual(marks);
});

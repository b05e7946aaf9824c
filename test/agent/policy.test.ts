import { expect, test } from "vitest";
import { Policy } from "../../src/agent/policy.ts";
import { DEFAULT_LIMITS } from "../../src/agent/policy-limits.ts";
import { planOf } from "../../src/contracts/scenario.ts";

const plain = {
  name: "Plain",
  subject: { type: "etcd", nodes: 3, program: "/opt/secret/etcd", settings: { options: ["--secret"] } },
  workload: { model: "cas-register", clients: 200 },
  faults: { types: ["kill", "pause"], together: 2, commands: { kill: { inject: ["secret-tool"] } } },
};
const zoned = { ...plain, name: "zoned", subject: { module: "/opt/own.mjs", nodes: [{ zone: "a" }, { zone: "b" }] } };
const policy = new Policy([plain, zoned], DEFAULT_LIMITS);

test("a name alone gives the operator's scenario, paths and all", () => {
  expect(policy.admit({ scenario: "plain" })).toEqual(plain);
  expect(policy.admit({ scenario: "zoned", subject: { nodes: 2 } })).toEqual(zoned);
});

test("allowed fields change, and the rest stay", () => {
  const changes = { duration: "10m", subject: { nodes: 5 }, workload: { clients: 200, reads: 0.9 } };
  const plan = planOf(policy.admit({ scenario: "Plain", ...changes, faults: { types: ["KILL", "kill"], hold: "2s" } }));
  expect(plan).toMatchObject({
    duration: 600_000,
    subject: { program: "/opt/secret/etcd", nodes: { length: 5 } },
    workload: { model: "cas-register", clients: 200, reads: 0.9 },
    faults: { types: ["kill"], together: 2, hold: [2000, 2000], commands: plain.faults.commands },
  });
});

test.each([
  [{ scenario: "./plain.yaml" }, /no declared scenario/],
  [{ scenario: "simulated-omap" }, /no declared scenario/],
  [{ extends: "other.yaml" }, /extends/],
  [{ subject: { type: "postgres" } }, /type/],
  [{ subject: { program: "/bin/true" } }, /program/],
  [{ subject: { module: "own.mjs" } }, /module/],
  [{ subject: { attach: true } }, /attach/],
  [{ subject: { nodes: [{ address: "127.0.0.1:1" }] } }, /subject.nodes/],
  [{ subject: { settings: { options: ["--x"] } } }, /settings/],
  [{ faults: { commands: { kill: { inject: ["true"] } } } }, /commands/],
  [{ subject: { commands: { client: ["true"] } } }, /commands/],
  [{ subject: { nodes: [{ start: ["true"] }] } }, /subject.nodes/],
  [{ subject: { upgrade: "/bin/true" } }, /upgrade/],
  [{ outsideWorkloads: [{ name: "a", command: ["true"] }] }, /outsideWorkloads/],
  [{ faults: { schedule: [{ type: "partition" }] } }, /schedule/],
  [{ faults: { triggers: [{ when: "recovery", types: ["partition"] }] } }, /triggers/],
  [{ faults: { budget: 3 } }, /budget/],
  [{ faults: { types: ["partition"] } }, /declares no fault "partition"/],
  [{ faults: { together: 3 } }, /together may be at most 2/],
  [{ faults: { hold: ["1s", "1h"] } }, /hold may be at most 600s/],
  [{ faults: { hold: ["2s", "1s"] } }, /shorter time first/],
  [{ faults: { quiet: "1ns" } }, /quiet/],
  [{ tripwires: [{ name: "a", pattern: "a+" }] }, /tripwires/],
  [{ check: { versionOrder: "order.json" } }, /check/],
  [{ minFreeDisk: "0" }, /minFreeDisk/],
  [{ duration: "11m" }, /duration may be at most 600s/],
  [{ duration: 30 }, /duration/],
  [{ workload: { clients: 201 } }, /clients may be at most 200/],
  [{ workload: { rate: 5001 } }, /rate may be at most 5000/],
  [{ workload: { model: "set" } }, /model/],
  [{ subject: { nodes: 10 } }, /nodes may be at most 9/],
  [{ subject: { nodes: 1 } }, /nodes must be at least 3/],
  [{ scenario: "zoned", subject: { nodes: 3 } }, /number is fixed/],
])("%j is refused", (changes, why) => {
  expect(() => policy.admit({ scenario: "plain", ...changes })).toThrow(why);
});

test("a run with no faults is not asked to have felt any", () => {
  const check = { require: { ok: 5, visibleFaults: 2 }, maxRecovery: "1s", maxLatency: "1s" };
  const strict = new Policy([{ ...plain, check }], DEFAULT_LIMITS);
  expect(strict.admit({ scenario: "plain", faults: { types: ["kill"] } }).check).toEqual(check);
  expect(strict.admit({ scenario: "plain", faults: { types: [] } }).check).toEqual({
    require: { ok: 5 },
    maxLatency: "1s",
  });
});

test("a model is shown no path, command or setting", () => {
  const shown = JSON.stringify(policy.describe());
  expect(shown).toContain('"types":["kill","pause"]');
  expect(shown).not.toMatch(/secret|\/opt/);
});

test("two scenarios cannot share a name", () => {
  expect(() => new Policy([plain, { ...zoned, name: "plain" }], DEFAULT_LIMITS)).toThrow(/two scenarios/);
});

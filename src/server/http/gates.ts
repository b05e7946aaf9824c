/** The routes for gates. A client states its terms and runs the trials; the service alone judges them. */

import AsyncLock from "async-lock";
import { z } from "zod";
import { brief, toJson } from "../../../histories/json.ts";
import { planOf } from "../../contracts/scenario.ts";
import { changedTest, judgeGate } from "../../gate/judge.ts";
import { defaultTrials, MAX_TRIALS } from "../../gate/luck.ts";
import { GATE_STATUS, type GateResult, REASON_CODES } from "../../gate/result.ts";
import { weakenings } from "../../gate/terms.ts";
import type { StoredGate } from "../../store/gate-tables.ts";
import type { Store } from "../../store/store.ts";
import { Refusal } from "../errors.ts";
import { isId, newId } from "../ids.ts";
import { DIGESTS, WRITTEN_SCENARIO } from "./account.ts";
import type { Api } from "./api.ts";
import { ERROR, ID, ID_PARAMS as params } from "./schemas.ts";

const NEW_GATE = z.strictObject({
  pre: WRITTEN_SCENARIO,
  post: WRITTEN_SCENARIO,
  trials: z.int().min(1).max(MAX_TRIALS).optional().describe("On each side"),
  seed: z.int().min(0).optional().describe("Of the first trial. The default is 1"),
  durationMs: z.number().positive().optional().describe("In place of the scenarios' own"),
  finding: ID.optional(),
  tests: z.strictObject({ pre: DIGESTS, post: DIGESTS }).optional().describe("As each side's accounts will give them"),
  acceptChangedTest: z.boolean().optional().describe("For the operator alone"),
});

const RESULT = z
  .looseObject({
    gate: z.string(),
    outcome: z.enum(Object.keys(GATE_STATUS)),
    reasons: z.array(z.object({ code: z.enum(REASON_CODES), text: z.string() })),
  })
  .describe("What `alibi gate --json` prints") as unknown as z.ZodType<GateResult>;

const GATE = z.object({ id: z.string(), trials: z.number(), seed: z.number(), result: RESULT.optional() });

export type GateStatus = z.infer<typeof GATE>;

export function addGateRoutes({ app, context: { store }, findings, tokens }: Api): void {
  const lock = new AsyncLock({ maxPending: Infinity });
  const judge = (id: string): Promise<GateResult> =>
    lock.acquire(id, async () => {
      const gate = await gateNamed(store, id);
      if (gate.result) return gate.result;
      const [trials, attempt] = await Promise.all([store.call("trials", id), store.call("attempt", gate)]);
      return store.call("closeGate", { gate, judged: judgeGate(gate, trials, attempt) });
    });

  app.post(
    "/v1/gates",
    {
      config: { rights: ["agent"] },
      schema: {
        summary: "Open a gate. Runs join it by the labels gate=ID and side=pre or side=post",
        body: NEW_GATE,
        response: { 201: GATE, default: ERROR },
      },
    },
    async ({ body, holder }, reply) => {
      // Large integers are rounded, as they are in the accounts that these are compared with.
      const asked: typeof body = JSON.parse(toJson(body));
      const [pre, post] = [planOf(asked.pre, asked.durationMs), planOf(asked.post, asked.durationMs)];
      if (asked.acceptChangedTest) tokens.require(holder!, ["operator"]);
      const [by, isOperator] = [holder!.name, holder!.rights.includes("operator")];
      // A finding that is not here yet may be filed by the runs before.
      const { claim, mergedInto, id: known } = (asked.finding && (await findings.find(asked.finding))) || {};
      if (mergedInto) throw new Refusal("conflict", `the finding is merged into ${mergedInto}`);
      if (claim && claim.holder !== by && !isOperator) {
        throw new Refusal("conflict", `the finding is claimed until ${claim.expiresAt}, under another token`);
      }
      const id = newId();
      const topic = JSON.stringify([pre.subject.type, pre.workload.model]);
      const { seed = 1, trials = defaultTrials(await store.call("attempt", { id, topic, ...asked })) } = asked;
      const tests = asked.tests && { ...asked.tests, filed: known ? await store.call("testOf", known) : undefined };
      await store.call("createGate", {
        ...asked,
        tests,
        id,
        topic,
        trials,
        seed,
        by,
        isOperator,
        openedAt: Date.now(),
      });
      const isRefused =
        weakenings(pre, post).length > 0 || (!asked.acceptChangedTest && changedTest({ tests }).length > 0);
      const result = isRefused ? await judge(id) : undefined;
      return reply.code(201).header("location", `/v1/gates/${id}`).send({ id, trials, seed, result });
    },
  );

  app.get(
    "/v1/gates/:id",
    {
      config: { rights: ["read", "agent"] },
      schema: { summary: "A gate, with its result once it has one", params, response: { 200: GATE, default: ERROR } },
    },
    async (request) => {
      const { id, trials, seed, result } = await gateNamed(store, request.params.id);
      return { id, trials, seed, result };
    },
  );

  app.post(
    "/v1/gates/:id/judge",
    {
      config: { rights: ["agent"] },
      schema: {
        summary: "Judge a gate by all the runs that joined it. Repeating it gives the same result",
        params,
        response: { 200: RESULT, default: ERROR },
      },
    },
    async ({ params, holder }) => {
      const { id, by } = await gateNamed(store, params.id);
      if (by === holder!.name || holder!.rights.includes("operator")) return judge(id);
      throw new Refusal("forbidden", "the gate was opened under another token");
    },
  );
}

export async function gateNamed(store: Store, id: string): Promise<StoredGate> {
  const gate = isId(id) ? await store.call("gate", id) : undefined;
  if (!gate) throw new Refusal("not-found", `there is no gate ${brief(id)}`);
  return gate;
}

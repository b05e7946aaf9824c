/** The routes that change findings. Only the operator can make one `fixed`, and only once a test has proved the fix. */

import { randomBytes } from "node:crypto";
import { z } from "zod";
import { AlibiError } from "../../../histories/errors.ts";
import { type Regrouping, RULINGS } from "../../contracts/findings.ts";
import { shown } from "../../store/transitions.ts";
import type { Api } from "./api.ts";
import { FINDING, MERGE, PROOF, SPLIT, TEXT as text } from "./finding-schemas.ts";
import { ERROR, ID_PARAMS as params } from "./schemas.ts";

const DEFAULT_LEASE_SECONDS = 1800;
const MAX_LEASE_SECONDS = 86_400;

const agent = z.string().min(1).max(100).optional().describe("A name for the trail, where agents share a token");
const lease = z.string().max(100).optional().describe("What the claim gave");

export function addFindingActs({ app, findings, tokens }: Api): void {
  const config = { rights: ["agent"] } as const;
  const response = { 200: FINDING, default: ERROR };
  const vet = async (id: string, { into }: Regrouping): Promise<void> => {
    const { subject } = await findings.get(id);
    if (into !== undefined && (into === id || (await findings.get(into)).subject !== subject)) {
      throw new AlibiError("usage", "a finding can only be merged into another of the same subject");
    }
  };

  app.post(
    "/v1/findings/:id/claim",
    {
      config,
      schema: {
        summary: "Claim an open finding under a lease, or renew the lease",
        params,
        body: z
          .strictObject({ agent, lease, seconds: z.number().positive().max(MAX_LEASE_SECONDS).optional() })
          .nullish(),
        response: { 200: FINDING.extend({ lease: z.string() }), default: ERROR },
      },
    },
    async ({ params, body, holder }) => {
      const { seconds = DEFAULT_LEASE_SECONDS, ...given } = body ?? {};
      const [millis, newLease] = [1000 * seconds, randomBytes(16).toString("hex")];
      const claimed = await findings.act(params.id, { type: "claim", by: holder!.name, ...given, millis, newLease });
      return { ...shown(claimed), lease: claimed.lease! };
    },
  );

  app.post(
    "/v1/findings/:id/release",
    {
      config,
      schema: {
        summary: "End a claim",
        params,
        body: z
          .strictObject({ lease, force: z.boolean().optional().describe("The operator needs no lease") })
          .nullish(),
        response,
      },
    },
    async ({ params, body, holder }) => {
      const { lease, force = false } = body ?? {};
      if (force) tokens.require(holder!, ["operator"]);
      return shown(await findings.act(params.id, { type: "release", by: holder!.name, lease, force }));
    },
  );

  app.post(
    "/v1/findings/:id/notes",
    { config, schema: { summary: "Add a note", params, body: z.strictObject({ text, agent, lease }), response } },
    async ({ params, body, holder }) =>
      shown(await findings.act(params.id, { type: "note", by: holder!.name, ...body })),
  );

  app.post(
    "/v1/findings/:id/proof",
    {
      config,
      schema: {
        summary: "Record a test that failed before a change and passed after it",
        params,
        body: PROOF,
        response,
      },
    },
    async ({ params, body: proof, holder }) => {
      // Like a history, it is taken on trust.
      tokens.require(holder!, ["record"]);
      const isOperator = holder!.rights.includes("operator");
      return shown(await findings.act(params.id, { type: "prove", by: holder!.name, proof, isOperator }));
    },
  );

  app.post(
    "/v1/findings/:id/proposals",
    {
      config,
      schema: {
        summary: "Propose to merge a finding into another, or to split it by a trait",
        params,
        body: z.union([MERGE.extend({ reason: text, agent }), SPLIT.extend({ reason: text, agent })]),
        response,
      },
    },
    async ({ params, body: { reason, agent, ...regrouping }, holder }) => {
      await vet(params.id, regrouping);
      return shown(await findings.act(params.id, { type: "propose", by: holder!.name, agent, regrouping, reason }));
    },
  );

  app.post(
    "/v1/findings/:id/regrouping",
    {
      schema: {
        summary: "Merge or split a finding at once. The answer is the finding that took it in or was split off",
        params,
        body: z.union([MERGE.extend({ reason: text }), SPLIT.extend({ reason: text })]),
        response,
      },
    },
    async ({ params: { id }, body: { reason, ...regrouping }, holder }) => {
      await vet(id, regrouping);
      return shown(await findings.regroup({ id, by: holder!.name, regrouping, reason }));
    },
  );

  app.post(
    "/v1/findings/:id/decision",
    {
      schema: {
        summary: "Accept or reject a proposal. If accepted, the answer is the finding that took it in or was split off",
        params,
        body: z.strictObject({ number: z.int().min(1), accept: z.boolean(), reason: text.optional() }),
        response,
      },
    },
    async ({ params: { id }, body, holder }) => shown(await findings.decide({ id, by: holder!.name, ...body })),
  );

  app.post(
    "/v1/findings/:id/ruling",
    {
      schema: {
        summary: "Rule a finding expected or tool-fault, open it again, or close it on its proof",
        params,
        body: z.strictObject({ state: z.enum(RULINGS), reason: text }),
        response,
      },
    },
    async ({ params, body, holder }) => {
      if (body.state === "fixed" && !(await findings.get(params.id)).proof) {
        throw new AlibiError("usage", "only a gate closes a finding, unless a test has proved its fix");
      }
      return shown(await findings.act(params.id, { type: "rule", by: holder!.name, ...body }));
    },
  );
}

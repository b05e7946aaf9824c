/** The routes for findings, typed. A refusal throws an `AlibiError` with the code `refused`. */

import type {
  AuditEntry,
  Finding,
  FindingDetail,
  FindingState,
  Proof,
  Regrouping,
  RULINGS,
} from "../contracts/findings.ts";
import { jsonRequest, type Service } from "./service.ts";

export interface FindingQuery {
  readonly limit?: number;
  /** The `next` of the page before. */
  readonly cursor?: string;
  readonly state?: FindingState;
  /** Only those that this run showed. */
  readonly run?: string;
  /** Seconds to wait while there is none. */
  readonly wait?: number;
}

export interface ClaimRequest {
  /** A name for the trail, where several agents share a token. */
  readonly agent?: string;
  /** How long the lease lasts. The default is 30 minutes. */
  readonly seconds?: number;
  /** The lease to renew. */
  readonly lease?: string;
}

/** `lease` is a secret, which notes, renewals and the release need until the claim ends. */
export type Claimed = Finding & { readonly lease: string };

/** A brief may have to wait for a check, and then for its history to be shrunk. */
const SLACK_MILLIS = 60_000;
const PAGE_SIZE = 500;

export class FindingsClient {
  private readonly service: Service;

  constructor(service: Service) {
    this.service = service;
  }

  /** Newest first. */
  list(query: FindingQuery, signal?: AbortSignal): Promise<{ findings: Finding[]; next?: string }> {
    const timeoutMs = 1000 * (query.wait ?? 0) + SLACK_MILLIS;
    return this.service.json({ path: `/v1/findings${queryOf(query)}`, timeoutMs, signal });
  }

  /** Every page of a list. */
  async all(query: Omit<FindingQuery, "limit" | "cursor"> = {}): Promise<Finding[]> {
    let page = await this.list({ ...query, limit: PAGE_SIZE });
    const { findings } = page;
    while (page.next) {
      page = await this.list({ ...query, wait: undefined, limit: PAGE_SIZE, cursor: page.next });
      findings.push(...page.findings);
    }
    return findings;
  }

  get(id: string): Promise<FindingDetail> {
    return this.service.json({ path: pathOf(id) });
  }

  /** Markdown. */
  brief(id: string, signal?: AbortSignal): Promise<string> {
    return this.service.text({ path: `${pathOf(id)}/brief`, timeoutMs: SLACK_MILLIS, signal });
  }

  /** The whole trail, newest first. */
  async audit(id: string): Promise<AuditEntry[]> {
    const entries: AuditEntry[] = [];
    let cursor: string | undefined;
    do {
      const path = `${pathOf(id)}/audit${queryOf({ limit: PAGE_SIZE, cursor })}`;
      const page = await this.service.json<{ entries: AuditEntry[]; next?: string }>({ path });
      entries.push(...page.entries);
      cursor = page.next;
    } while (cursor !== undefined);
    return entries;
  }

  claim(id: string, request: ClaimRequest): Promise<Claimed> {
    return this.post(id, "claim", request);
  }

  /** With `force`, the operator ends a claim without its lease. */
  release(id: string, request: { readonly lease?: string; readonly force?: boolean }): Promise<Finding> {
    return this.post(id, "release", request);
  }

  note(
    id: string,
    note: { readonly text: string; readonly lease?: string; readonly agent?: string },
  ): Promise<Finding> {
    return this.post(id, "notes", note);
  }

  prove(id: string, proof: Omit<Proof, "by" | "at">): Promise<Finding> {
    return this.post(id, "proof", proof);
  }

  propose(id: string, proposal: Regrouping & { readonly reason: string; readonly agent?: string }): Promise<Finding> {
    return this.post(id, "proposals", proposal);
  }

  /** For the operator alone. */
  decide(
    id: string,
    decision: { readonly number: number; readonly accept: boolean; readonly reason?: string },
  ): Promise<Finding> {
    return this.post(id, "decision", decision);
  }

  /** For the operator alone. */
  rule(id: string, ruling: { readonly state: (typeof RULINGS)[number]; readonly reason: string }): Promise<Finding> {
    return this.post(id, "ruling", ruling);
  }

  private post<Reply>(id: string, action: string, body: object): Promise<Reply> {
    return this.service.json(jsonRequest(`${pathOf(id)}/${action}`, body));
  }
}

function pathOf(id: string): string {
  return `/v1/findings/${encodeURIComponent(id.toWellFormed())}`;
}

function queryOf(query: object): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

/** What the tools share, and how one is declared. */

import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
import type { Service } from "../../client/service.ts";
import { PAGE_SIZE, type ToolAnswer, toolError, toolResult } from "../answers.ts";
import type { TestTerms } from "../jobs/test-gate.ts";
import type { Policy } from "../policy.ts";
import type { Folders } from "./folders.ts";
import type { Jobs } from "./jobs.ts";

export interface Workshop {
  readonly policy: Policy;
  readonly folders: Folders;
  /** Where runs are saved. */
  readonly out: string;
  readonly service: Service;
  readonly token: string | undefined;
  readonly jobs: Jobs;
  /** If the operator has set one. */
  readonly test: TestTerms | undefined;
}

/** The official clients give up on a request after a minute. */
const MAX_WAIT_SECONDS = 50;
const DEFAULT_WAIT_SECONDS = 25;
const MAX_PAGE_SIZE = 100;

/** It goes into a path on the service, where a dot segment would name another route. */
export const ID = z.string().regex(/^[\w-]{1,100}$/, "must be an id");
export const LIMIT = z.int().min(1).max(MAX_PAGE_SIZE).default(PAGE_SIZE);
export const OFFSET = z.int().min(0).optional().describe("The nextOffset of the page before");
export const CURSOR = z.string().max(100).optional().describe("The nextCursor of the page before");
export const WAIT = z
  .number()
  .min(0)
  .default(DEFAULT_WAIT_SECONDS)
  .transform((seconds) => Math.min(seconds, MAX_WAIT_SECONDS))
  .describe(`Seconds to wait, up to ${MAX_WAIT_SECONDS}`);

/** By a tool's effect. A client goes by these when it decides whether to ask its user first. */
const ANNOTATIONS = {
  none: { readOnlyHint: true, destructiveHint: false, openWorldHint: false },
  records: { readOnlyHint: false, destructiveHint: false, openWorldHint: false },
  // A scenario may attach to a cluster anywhere, and its faults may be any commands.
  faults: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
};

export class Toolbox {
  private readonly server: McpServer;

  constructor(server: McpServer) {
    this.server = server;
  }

  /** An argument that it does not know is refused, so that nobody takes it to have been obeyed. */
  add<Shape extends z.ZodRawShape>(
    name: string,
    { description, input, effect = "none" }: { description: string; input: Shape; effect?: keyof typeof ANNOTATIONS },
    run: (input: z.output<z.ZodObject<Shape>>, signal: AbortSignal) => Promise<ToolAnswer | string>,
  ): void {
    const inputSchema: z.ZodType = z.strictObject(input);
    const annotations = ANNOTATIONS[effect];
    this.server.registerTool(name, { description, inputSchema, annotations }, (given, { signal }) =>
      run(given as z.output<z.ZodObject<Shape>>, signal).then(toolResult, toolError),
    );
  }
}

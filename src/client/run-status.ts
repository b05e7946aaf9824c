/** Asks how a run stands. It is apart from runs.ts so that the recorder's public types do not lead to zod's. */

import { parseExactJson } from "../../histories/exact-json.ts";
import { toJson } from "../../histories/json.ts";
import type { RunStatus } from "../contracts/status.ts";
import type { RunAnswer } from "./runs.ts";
import { type Request, runPath, type Service } from "./service.ts";

export type Standing = Omit<RunStatus, "report"> & { readonly report?: RunAnswer & { readonly abridged?: true } };

export interface Asking extends Pick<Request, "signal" | "background" | "timeoutMs"> {
  /** Seconds to wait while the run is not yet invalid, stalled or finally judged. */
  readonly wait?: number;
  /** Fetch the whole report where the status has it abridged. */
  readonly whole?: boolean;
}

export async function runStatus(
  service: Service,
  run: string,
  { wait, whole, ...request }: Asking = {},
): Promise<Standing> {
  const path = `${runPath(run)}${wait === undefined ? "" : `?wait=${wait.toFixed(3)}`}`;
  const status = await service.json<Standing | null>({ path, ...request }, parseExactJson);
  if (typeof status?.id !== "string") throw service.stranger(toJson(status));
  if (!whole || !status.report?.abridged) return status;
  const report = await service.json<RunAnswer>({ path: `${runPath(run)}/report`, ...request }, parseExactJson);
  return { ...status, report };
}

/** What the commands that ask a running service have in common. */

import { toJson } from "../../histories/json.ts";
import { preferringOperator } from "../client/access.ts";
import type { RunAnswer } from "../client/runs.ts";
import { patiently, type Service, usingService } from "../client/service.ts";
import type { RunFinding } from "../contracts/findings.ts";
import { outcomeOf } from "../report/result.ts";
import { reportText } from "../report/text.ts";
import { oneLine } from "../report/words.ts";
import { EXIT_STATUS, printError } from "./status.ts";

export interface RemoteFlags {
  readonly server: string;
  readonly json?: boolean;
}

const POLL_MILLIS = 20_000;
/** Long enough for a service to restart. */
export const PATIENCE_MILLIS = 30_000;

export function withServer<Result>(
  { server }: RemoteFlags,
  work: (service: Service) => Promise<Result>,
): Promise<Result> {
  return usingService(server, process.env.ALIBI_TOKEN, work);
}

/** A token that is given is the one used. A campaign's agent, which has `ALIBI_TASK`, never gets more than it was given. */
export function withOperator<Result>(flags: RemoteFlags, work: (service: Service) => Promise<Result>): Promise<Result> {
  const { ALIBI_TOKEN, ALIBI_TASK } = process.env;
  return withServer(flags, (service) =>
    ALIBI_TOKEN || ALIBI_TASK ? work(service) : preferringOperator(service, work),
  );
}

/** Asks until a reply is the one awaited or the time is up, and gives the last. `wait` is in seconds. */
export async function poll<Reply>(
  timeoutMs: number,
  ask: (wait?: number) => Promise<Reply>,
  isAwaited: (reply: Reply) => boolean,
): Promise<Reply> {
  const deadline = performance.now() + timeoutMs;
  const left = (): number => Math.max(0, deadline - performance.now());
  // A wrong address should be told at once, so only a service that has answered is waited for.
  let reply = await ask();
  while (!isAwaited(reply) && left() > 0) {
    reply = await patiently(Math.min(PATIENCE_MILLIS, left()), () =>
      ask(Math.ceil(Math.min(POLL_MILLIS, left())) / 1000),
    );
  }
  return reply;
}

/** Prints it as `alibi check` would, and returns the exit status. */
export function printAnswer(answer: RunAnswer, { json }: RemoteFlags): number {
  if (answer.verdict === "error") return printError(answer.file, answer.error, json);
  process.stdout.write(json ? `${toJson(answer)}\n` : reportText(answer.file, answer));
  // What is no report must not end with 0.
  return EXIT_STATUS[outcomeOf(answer)] ?? EXIT_STATUS.error;
}

export function standingOf({ state, ruling }: RunFinding): string {
  return ruling ? `ruled ${state} by ${oneLine(ruling.by)}: ${toJson(ruling.reason)}` : state;
}

/** A run's finding, as it is shown beside the verdict. */
export function findingLine(finding: RunFinding): string {
  return `Finding ${finding.id}, ${oneLine(finding.signature)}: ${standingOf(finding)}`;
}

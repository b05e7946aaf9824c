/** For the commands that load a subject's module. What that does must not pass for a verdict, or keep them from ending. */

import { inspect } from "node:util";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import { conceal } from "../chaos/secrets/conceal.ts";
import { interruption } from "./interrupt.ts";
import { printError } from "./status.ts";

const TIDY_MILLIS = 120_000;
const LINGER_MILLIS = 100;

/** The signal aborts at Ctrl-C, and at an uncaught error, for which Node would exit with 1, as if for `invalid`. */
export async function guarded<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const crash = new AbortController();
  process.on("uncaughtException", (error) => {
    if (crash.signal.aborted) return;
    console.error(conceal(inspect(error)));
    const cause = conceal(messageOf(error));
    crash.abort(new AlibiError("cluster", `an error was not caught, most likely by the subject: ${cause}`));
    setTimeout(() => process.exit(printError("alibi", crash.signal.reason)), TIDY_MILLIS).unref();
  });
  try {
    return await Promise.race([work(AbortSignal.any([interruption(), crash.signal])), standstill()]);
  } finally {
    // The module may have left a timer or a socket open. A slow reader must get the whole result first.
    setTimeout(
      () => process.stdout.write("", () => process.stderr.write("", () => process.exit())),
      LINGER_MILLIS,
    ).unref();
    crash.signal.throwIfAborted();
  }
}

/** Rejects when nothing is left that could settle the work, for which Node would exit with 13 and say nothing. */
function standstill(): Promise<never> {
  return new Promise((_, reject) => {
    process.once("beforeExit", () =>
      reject(new AlibiError("cluster", "a promise can never settle, most likely one of the subject's module")),
    );
  });
}

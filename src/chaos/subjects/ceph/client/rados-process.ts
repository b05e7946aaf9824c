/** The entry of the process that holds librados. */

import { answerParent } from "../../../../../workers/child.ts";
import type { Access, Sessions } from "./sessions.ts";

// A plain exit would wait for calls that are blocked in librados.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));

const access: Access = JSON.parse(process.argv[2]!);
let loading: Promise<Sessions> | undefined;

/** The library loads at the first request, so that its absence is an answer and not a crash. */
const api = {
  async request({ name, argument }: { name: keyof Sessions; argument: unknown }): Promise<unknown> {
    loading ??= import("./sessions.ts").then(({ sessions }) => sessions(access));
    return (await loading)[name](argument as never);
  },
};

export type RadosProcessApi = typeof api;

answerParent(api);

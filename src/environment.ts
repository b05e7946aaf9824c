/** What a child process inherits. An agent may have built its program, and the token may be the operator's. */

export const SECRET_PREFIX = "ALIBI_SECRET_";
const CREDENTIALS = ["ALIBI_TOKEN", "ALIBI_AGENT_TOKEN", "ALIBI_QUEUE"];

/** For a process of Alibi's own that runs scenarios. */
export function runnerEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !CREDENTIALS.includes(name)));
}

export function childEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(runnerEnvironment()).filter(([name]) => !name.startsWith(SECRET_PREFIX)));
}

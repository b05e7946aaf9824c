/** How the service and its workers reach the queue. */

import { Redis } from "ioredis";
import { AlibiError, messageOf } from "../../histories/errors.ts";
import manifest from "../../package.json" with { type: "json" };

/** Another version might split or judge differently, so its workers never see these tasks. */
export const QUEUE_NAME = `alibi-checks-${manifest.version}`;

export type Log = (line: string) => void;

const SILENCE_MS = 30_000;

/** While Redis is away, commands wait, and those that had no answer are sent again. Each of ours may be repeated. */
export function connect(address: string): Redis {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^rediss?:$/.test(url.protocol) || !url.hostname || !/^\/?\d*$/.test(url.pathname) || url.search) {
    // The address is not quoted, since it may hold a password.
    throw new AlibiError("usage", "--queue must be redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or rediss://");
  }
  return new Redis(url.href, {
    maxRetriesPerRequest: null,
    retryStrategy: (attempts) => Math.min(100 * attempts, 1000),
    // A host that vanishes closes no socket.
    socketTimeout: SILENCE_MS,
  });
}

/** Gives a listener for errors that tells each once, and not at every attempt to reconnect. */
export function troubleLog(redis: Redis, log: Log): (error: unknown) => void {
  const told = new Set<string>();
  const tell = (error: unknown): void => {
    const message = messageOf(error) || String((error as NodeJS.ErrnoException).code);
    if (!told.has(message)) log(`queue: ${message}`);
    told.add(message);
  };
  redis.on("error", tell).on("ready", () => {
    if (told.size > 0) log("queue: connected");
    told.clear();
  });
  return tell;
}

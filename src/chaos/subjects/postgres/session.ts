/** Connecting to PostgreSQL. A `pg` client neither reconnects nor sends a statement twice. */

import type { Client } from "pg";
import { loadDriver } from "../../common/drivers.ts";
import { heeding } from "../../common/waits.ts";

/** The driver's own `end` says goodbye and waits, which a paused server would never let it finish. */
export function hangUp(client: Client): void {
  client.connection.stream.destroy();
}

export async function connect(address: string, signal: AbortSignal): Promise<Client> {
  const { default: pg } = await loadDriver("pg", () => import("pg"));
  signal.throwIfAborted();
  const client = new pg.Client({ connectionString: address, application_name: "alibi" });
  // The statement under way gets the error too. Without a listener, it would end the process.
  client.on("error", () => {});
  const close = (): void => hangUp(client);
  await heeding(signal, close, () => client.connect()).catch((error) => {
    close();
    throw error;
  });
  return client;
}

/** Does the work on a connection of its own. */
export async function visit<Result>(
  { direct }: { readonly direct: string },
  signal: AbortSignal,
  work: (client: Client) => Promise<Result>,
): Promise<Result> {
  const client = await connect(direct, signal);
  const close = (): void => hangUp(client);
  return heeding(signal, close, () => work(client)).finally(close);
}

/** A service for those that were given none. Its store goes when the work ends. */

import type { Grant } from "../../server/tokens.ts";
import { Booking, privateFolder } from "../cluster/booking.ts";

export async function withService<Result>(
  server: string | undefined,
  work: (url: string) => Promise<Result>,
  grants?: readonly Grant[],
): Promise<Result> {
  if (server !== undefined) return work(server);
  const { startService } = await import("../../server/http/service.ts");
  const booking = await Booking.take(privateFolder(), "a run's own service");
  try {
    // The run has a disk floor of its own, and ends more gracefully at it.
    const service = await startService({ port: 0, folder: booking.files, minFreeBytes: 0, grants });
    return await work(service.url).finally(service.close);
  } finally {
    await booking.release();
  }
}

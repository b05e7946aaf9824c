/** Requests to the service, under the session that every tab of this origin shares. */

export const SESSION = "alibi-session";

export class Refused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function hasSession(): boolean {
  return localStorage.getItem(SESSION) !== null;
}

/** Throws `Refused` for an error. Its status is 0 if no answer came. */
export async function request(path: string, settings: RequestInit = {}): Promise<Response> {
  const session = localStorage.getItem(SESSION);
  const headers = { ...(session && { authorization: `Bearer ${session}` }), ...settings.headers };
  const response = await fetch(path, { ...settings, headers }).catch(() => {
    throw new Refused(0, "the service does not answer");
  });
  if (response.status < 400) return response;
  const answer = await response.json().catch(() => undefined);
  throw new Refused(response.status, answer?.error?.message ?? `the answer had the status ${response.status}`);
}

/** The service's messages are clauses. */
export function sentence(message: string): string {
  return `${message.charAt(0).toUpperCase()}${message.slice(1)}.`;
}

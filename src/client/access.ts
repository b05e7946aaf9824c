/** What a client may do on a service, and how the owner of a local one comes to act as its operator. */

import { toJson } from "../../histories/json.ts";
import { passFor, readOperatorToken } from "../server/operator-token.ts";
import type { Access } from "../server/tokens.ts";
import { Service } from "./service.ts";

export async function accessTo(service: Service): Promise<Access> {
  const access = await service.json<Access | null>({ path: "/v1/access" });
  if (!Array.isArray(access?.rights)) throw service.stranger(toJson(access));
  return access;
}

/** Does the work as the operator if this user can be that, and otherwise with the service's own token. */
export async function preferringOperator<Result>(
  service: Service,
  work: (service: Service) => Promise<Result>,
): Promise<Result> {
  const operator = await asOperator(service);
  return work(operator ?? service).finally(() => operator?.close());
}

/**
 * The same service with the operator's pass, if this user can read its token. The answer may come from anything that
 * listens there, so the token is never sent, and the pass is made for the very address that it will go to.
 */
async function asOperator(service: Service): Promise<Service | undefined> {
  if (!service.isLoopback) return undefined;
  const { operator } = await accessTo(service);
  const token = operator && readOperatorToken(operator.folder);
  if (!token || !isAddressOf(service, operator.url)) return undefined;
  return new Service(operator.url, passFor(token, operator.url, operator.challenge));
}

/** `localhost` may stand for several addresses, each with its own listener. */
function isAddressOf(service: Service, address: string): boolean {
  if (!URL.canParse(address)) return false;
  const [named, told] = [new URL(service.url), new URL(address)];
  if (named.hostname === "localhost") named.hostname = told.hostname;
  return named.href === told.href && new Service(address, undefined).isLoopback;
}

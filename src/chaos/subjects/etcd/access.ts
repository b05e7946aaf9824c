/** Getting into an etcd cluster that asks for certificates or a password. */

import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createSecureContext } from "node:tls";
import { z } from "zod";
import { AlibiError, messageOf } from "../../../../histories/errors.ts";
import type { Tls } from "./gateway.ts";

const PATH = z.string().min(1).optional();

/** Named as etcdctl's flags are. */
export const TLS_FILES = z
  .strictObject({ cacert: PATH, cert: PATH, key: PATH })
  .refine(({ cert, key }) => (cert === undefined) === (key === undefined), "needs both cert and key, or neither");

/** What no waiting will mend, and what to do about it. */
const BARS: readonly (readonly [RegExp, string])[] = [
  [/invalid user ID or password/, "check the user and password in the address"],
  [
    /user name is empty|permission denied/,
    "the address must give a user, and its password, who has readwrite on the prefix alibi_",
  ],
  [/CommonName of client/, "with passwords, etcd's gateway takes only a client certificate that has no common name"],
  [
    /alert (bad certificate|certificate required|unknown ca)/,
    "give a client certificate that etcd trusts, as tls.cert and tls.key",
  ],
  [/certificate|altnames/, "the server's certificate must be valid for that host, and its authority in tls.cacert"],
];

export function readTls(files: z.output<typeof TLS_FILES>): Tls {
  try {
    const [ca, cert, key] = [files.cacert, files.cert, files.key].map((path) => path && readFileSync(path));
    // Node would take a file that holds no certificate, and then trust nobody.
    if (ca) new X509Certificate(ca);
    createSecureContext({ ca, cert, key });
    return { ca, cert, key };
  } catch (error) {
    throw new AlibiError(
      "usage",
      `subject.settings.tls must name PEM files, and the key must fit the certificate: ${messageOf(error)}`,
    );
  }
}

/** Gives the error to end the run with, or throws again one that may pass. */
export function refusalFor(error: unknown): AlibiError {
  const [, advice] = BARS.find(([pattern]) => pattern.test(messageOf(error))) ?? [];
  if (!advice) throw error;
  return new AlibiError("usage", `etcd: ${messageOf(error).trim()}; ${advice}`);
}

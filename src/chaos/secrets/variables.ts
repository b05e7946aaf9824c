/** A scenario is saved and sent with a variable, such as `${ALIBI_SECRET_1}`, in place of each secret of an address. */

import { unescape as percentDecoded } from "node:querystring";
import { AlibiError } from "../../../histories/errors.ts";
import type { Scenario } from "../../contracts/scenario.ts";
import { SECRET_PREFIX } from "../../environment.ts";
import { replaceSecrets } from "./addresses.ts";
import { keepSecret } from "./conceal.ts";

const VARIABLE = new RegExp(`\\$\\{(${SECRET_PREFIX}\\w+)\\}`, "g");
/** The text before a place that is inside a URL. */
const IN_URL = /:\/\/[^;\s]*$/;
const ADDRESS = /^subject\.nodes\.\d+\.address$/;
/** These may repeat an address or its password. */
const FREE_TEXT = /^(subject\.(settings|commands|nodes\.\d+\.start)|faults\.commands|outsideWorkloads)\./;

/** Equal secrets share a variable. They are numbered in the order of the nodes. */
export function withoutSecrets(scenario: Scenario): Scenario {
  const taken = variablesOf(scenario);
  const names = new Map<string, string>();
  const known = (secret: string): string => {
    const name = names.get(secret) ?? names.get(percentDecoded(secret));
    return name ? `\${${name}}` : secret;
  };
  const named = (secret: string): string => {
    if (secret.replace(VARIABLE, "") === "" || known(secret) !== secret) return known(secret);
    let number = 1;
    while (taken.has(SECRET_PREFIX + number)) number++;
    taken.add(SECRET_PREFIX + number);
    for (const spelling of [secret, percentDecoded(secret)]) names.set(spelling, SECRET_PREFIX + number);
    return known(secret);
  };
  const hidden = mapTexts(scenario, [ADDRESS], (address) => replaceSecrets(address, named));
  return mapTexts(hidden, [FREE_TEXT], (text) => replaceSecrets(known(text), known));
}

/** Fills in the variables from the environment. From here on, `conceal` knows all of the scenario's secrets. */
export function withSecrets(scenario: Scenario): Scenario {
  const filled = mapTexts(scenario, [ADDRESS, FREE_TEXT], (text) =>
    text.replace(VARIABLE, (_, name: string, at: number) => {
      const secret = process.env[name];
      if (!secret) throw new AlibiError("usage", `the scenario takes a secret from the variable ${name}; set it`);
      keepSecret(secret);
      return IN_URL.test(text.slice(0, at)) ? encodeURIComponent(secret) : secret;
    }),
  );
  mapTexts(filled, [ADDRESS], (address) => replaceSecrets(address, keepSecret));
  return filled;
}

export function variablesOf(scenario: Scenario): Set<string> {
  const names = new Set<string>();
  mapTexts(scenario, [ADDRESS, FREE_TEXT], (text) => {
    for (const [, name] of text.matchAll(VARIABLE)) names.add(name!);
    return text;
  });
  return names;
}

/** Changes the strings whose paths match. All that holds no changed string stays the same object. */
function mapTexts(scenario: Scenario, places: readonly RegExp[], change: (text: string) => string): Scenario {
  const visit = (value: unknown, path: string): unknown => {
    if (typeof value === "string") return places.some((place) => place.test(path)) ? change(value) : value;
    if (typeof value !== "object" || value === null) return value;
    const before = Object.entries(value);
    const after = before.map(([name, item]) => [name, visit(item, path ? `${path}.${name}` : name)] as const);
    if (after.every(([, item], at) => Object.is(item, before[at]![1]))) return value;
    return Array.isArray(value) ? after.map(([, item]) => item) : Object.fromEntries(after);
  };
  return visit(scenario, "") as Scenario;
}

/**
 * Finds the secrets in an address. A user's subject may take any spelling, and a mistyped URL holds a password too, so
 * no URL parser will do. Where the end of a secret is in doubt, it takes too much.
 */

import { unescape as percentDecoded } from "node:querystring";

type Span = readonly [start: number, end: number];

/** Where a user may be named: after `//`, or at the start of an address that has no scheme. */
const AUTHORITY = /(?:^|([\w+.-]+):)\/\/|^(?![\w+.:-]+:\/\/)/g;
/** Hosts and a query, a list of `name=value`, or an IPv6 host. An `@` after that is part of a value. */
const NO_USER = /^(?::\d+(?=[,/?;])|[^:/?;])*(?:\/[^?;]*)?[?;][\w.-]+=|^[^:]*=|^\[/;
/** A password may hold an `@`, so it ends at the last one before the query or the next URL. */
const PAST_USER = /\?[\w.-]+=|:\/\/|$/;
/** In any other scheme, a lone word before the `@` may be a token. */
const SCHEMES_WITH_USERS = /^(postgres(ql)?|mysql|mariadb|ssh)$/i;

const PARAMETER = /(?<=^|([?&#;,\s({]))(?:"([\w.-]+)"\s*:|([\w.%-]+)\s*=)[ \t]*/g;
const SECRET_NAME = /(pass(word|wd|phrase)?|pwd?|secret|token|auth|credentials?|sig(nature)?|(?<!ssl)key)\d*$/i;
const QUOTED = /^(?:'(?:\\.|''|[^'\\])*'|"(?:\\.|""|[^"\\])*"|\{(?:\$\{\w+\}|\}\}|[^}])*\})/s;
/** Where a value without quotes ends, by the character before its name. */
const VALUE_ENDS: readonly (readonly [before: RegExp, end: RegExp])[] = [
  [/[?&#]/, /&|$/],
  [/;/, /;[\w .-]+=|;?$/],
  [/,/, /,\s*[\w.-]+=|$/],
  [/\s/, /\s+[\w.-]+\s*=|$/],
  [/^/, /;[\w .-]+=|\s+[\w.-]+\s*=|;?$/],
];

/** Gives the address with each secret replaced. `replace` is given it as it is spelt there. */
export function replaceSecrets(address: string, replace: (secret: string) => string): string {
  const spans = [...inUserinfo(address), ...inParameters(address)].sort(([a], [b]) => a - b);
  let [text, done] = ["", 0];
  for (const [start, end] of spans) {
    if (end <= Math.max(start, done)) continue;
    const from = Math.max(start, done);
    text += address.slice(done, from) + replace(address.slice(from, end));
    done = end;
  }
  return text + address.slice(done);
}

function* inUserinfo(address: string): Generator<Span> {
  for (const { 0: opening, 1: scheme, index } of address.matchAll(AUTHORITY)) {
    const start = index + opening.length;
    const first = address.indexOf("@", start);
    if (first < 0 || NO_USER.test(address.slice(start, first))) continue;
    const end = address.lastIndexOf("@", first + address.slice(first).search(PAST_USER));
    const userinfo = address.slice(start, end);
    // Oracle's spelling is user/password@host.
    const mark = userinfo.search(opening ? /:/ : /:|(?<=^\w+)\//);
    if (mark >= 0) yield [start + mark + 1, end];
    else if (scheme && !SCHEMES_WITH_USERS.test(scheme) && !userinfo.includes("/")) yield [start, end];
  }
}

function* inParameters(address: string): Generator<Span> {
  for (const { 0: head, 1: before = "", 2: field, 3: name, index } of address.matchAll(PARAMETER)) {
    if (!SECRET_NAME.test(percentDecoded(field ?? name!))) continue;
    const start = index + head.length;
    const rest = address.slice(start);
    const quoted = /[?&#]/.test(before) ? undefined : QUOTED.exec(rest)?.[0];
    const [, valueEnd] = VALUE_ENDS.find(([pattern]) => pattern.test(before))!;
    yield quoted ? [start + 1, start + quoted.length - 1] : [start, start + rest.search(valueEnd)];
  }
}

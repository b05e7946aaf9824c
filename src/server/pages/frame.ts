/**
 * A browser cannot send a token when it follows a link. So each page of the service is a frame that holds no data, and
 * its script fetches the parts with the session's token and keeps them up to date.
 */

import { documentOf, type Page, type Shell } from "../../report/html/document.ts";
import { type Markup, markup, type Part } from "../../report/markup.ts";
import { capitalised } from "../../report/words.ts";
import { TOKEN_FILE } from "../../store/folder.ts";
import type { Holder } from "../tokens.ts";
import { SERVICE_STYLE } from "./style.ts";

const SECTIONS = { Runs: "/", Findings: "/findings", Gates: "/gates", Campaigns: "/campaigns" };
const SHELL: Shell = { script: "service", style: SERVICE_STYLE, isLive: true };

export type Section = keyof typeof SECTIONS;

export interface Frame {
  readonly title: string;
  readonly section?: Section;
  /** The addresses of its parts, the main one first, each with what to say until it comes. */
  readonly parts: readonly (readonly [source: string, waiting?: string])[];
  readonly body?: Markup;
}

export function framePage({ title, section, parts, body }: Frame): Page {
  const links = Object.entries(SECTIONS).map(
    ([name, path]) => markup`<a href="${path}"${name === section && markup` aria-current="page"`}>${name}</a>`,
  );
  const slots = parts.map(([source, waiting]) => markup`<div data-source="${source}" data-waiting="${waiting}"></div>`);
  const page = markup`<header><nav aria-label="Sections"><b>Alibi</b>${links}</nav><div id="who" data-source="/pages/session"></div></header>
<main class="report" tabindex="-1"><form id="sign-in" class="panel" method="post" hidden><label>Token <input type="password" required pattern="[ -~]+" autocomplete="off"></label>
<button>Sign in</button><output></output><p class="note">A token with the right to read shows these pages, and the operator's can also rule. A service without <code>--tokens</code> has the operator's in the file <code>${TOKEN_FILE}</code> of its data folder. The token is not stored. The session holds for every tab, until you sign out or the service stops.</p></form>
<noscript>This page needs JavaScript.</noscript><p id="notice" class="warning" role="alert"></p>${body}${slots}</main><p id="toast" role="status"></p>`;
  return documentOf(title, page, SHELL);
}

export function errorPage(status: number, message: string): Page {
  const title = status === 404 ? "Not found" : "This page cannot be shown";
  const text = status === 404 ? "There is no page at this address" : capitalised(message);
  return framePage({
    title,
    parts: [],
    body: markup`<h1>${title}</h1><p class="lead">${text}.</p><p><a href="/">Go to the runs</a></p>`,
  });
}

/** Without a session, `holder` is whoever may use a service that has no tokens. */
export function whoPart(holder: Holder | undefined, hasSession: boolean): Markup {
  if (!hasSession)
    return markup`<span>Not signed in</span> <button type="button" data-session="open">Sign in${holder && " as the operator"}</button>`;
  return markup`<span>Signed in as <b>${holder!.name}</b> (${holder!.rights.join(", ")})</span> <button type="button" data-session="close">Sign out</button>`;
}

/** `folder` is the data folder of a service that has no tokens. */
export function operatorNote(what: string, folder: string | undefined): Markup {
  const where: Part = folder !== undefined && markup` It is in the file <code>${folder}/${TOKEN_FILE}</code>.`;
  return markup`<p class="note">To ${what}, <button type="button" data-session="open">sign in</button> with the operator's token.${where}</p>`;
}

/** It also names the tab. */
export function heading(title: string, content: Part = title): Markup {
  return markup`<h1 data-title="${title}">${content}</h1>`;
}

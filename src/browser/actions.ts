/** Sends a page's forms to the API, and downloads what needs a token or takes time to make. */

import { closest, messageOf } from "./dom.ts";
import { refresh } from "./parts.ts";
import { hasSession, request, sentence } from "./requests.ts";

const BLOB_MILLIS = 60_000;

export function listenToActions(): void {
  addEventListener("submit", (event) => {
    const form = event.target as HTMLFormElement;
    if (event.defaultPrevented) return;
    event.preventDefault();
    const fields = [...new FormData(form, event.submitter)].filter(
      (field): field is [string, string] => field[1] !== "",
    );
    if (form.dataset.send) void send(form, fields);
    else location.search = `${new URLSearchParams(fields)}`;
  });
  addEventListener("click", (event) => {
    const link = closest<HTMLAnchorElement>(event, "a[download]:not([href^='blob:'])");
    // The browser can save a long history as it comes, but cannot send a token with a link.
    if (!link || ("streams" in link.dataset && !hasSession())) return;
    event.preventDefault();
    if (link.ariaBusy !== "true") void download(link);
  });
}

/** A field named `json` holds several of the body's, already typed. */
async function send(form: HTMLFormElement, fields: readonly [string, string][]): Promise<void> {
  if (form.ariaBusy === "true") return;
  const [method, path] = form.dataset.send!.split(" ");
  const body = Object.assign(
    {},
    ...fields.map(([name, value]) => (name === "json" ? JSON.parse(value) : { [name]: value })),
  );
  const settings = method === "POST" && { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const output = form.querySelector("output")!;
  form.ariaBusy = "true";
  output.value = "";
  try {
    await request(path!, { method, ...settings });
    if (form.dataset.next) return location.assign(form.dataset.next);
    form.reset();
    const details = form.closest("details");
    if (details) details.open = false;
    (details?.querySelector("summary") ?? document.querySelector("main")!).focus();
    say(form.dataset.done!, true);
    refresh();
  } catch (error) {
    output.value = sentence(messageOf(error));
  } finally {
    form.ariaBusy = "false";
  }
}

async function download(link: HTMLAnchorElement): Promise<void> {
  link.ariaBusy = "true";
  say("Preparing the download…");
  try {
    const response = await request(link.href);
    const name = /filename="(.+)"/.exec(response.headers.get("content-disposition") ?? "")?.[1] ?? link.download;
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), BLOB_MILLIS);
    say("");
  } catch (error) {
    say(`The download failed: ${messageOf(error)}.`, true);
  } finally {
    link.ariaBusy = "false";
  }
}

let fading = 0;

function say(text: string, fades = false): void {
  document.querySelector("#toast")!.textContent = text;
  clearTimeout(fading);
  if (fades) fading = setTimeout(() => say(""), 8000);
}

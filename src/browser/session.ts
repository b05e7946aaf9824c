/** Signing in and out. The token itself is never kept: the service gives a session for it, which ends when that stops. */

import { closest, messageOf } from "./dom.ts";
import { request, SESSION, sentence } from "./requests.ts";

const form = (): HTMLFormElement => document.querySelector("#sign-in")!;

export function askForToken(): void {
  if (!form().hidden) return;
  form().hidden = false;
  form().querySelector("input")!.focus();
}

/** `changed` hears of a sign-in or a sign-out, in this tab or another. */
export function listenToSession(changed: () => void): void {
  const settle = (): void => {
    form().hidden = true;
    form().reset();
    form().querySelector("output")!.value = "";
    changed();
  };
  addEventListener("storage", ({ key }) => key === SESSION && settle());
  addEventListener("click", async (event) => {
    const act = closest(event, "[data-session]")?.dataset.session;
    if (act === "open") {
      askForToken();
      form().querySelector("input")!.focus();
    }
    if (act !== "close") return;
    await request("/pages/session", { method: "DELETE" }).catch(() => {});
    localStorage.removeItem(SESSION);
    settle();
  });
  form().addEventListener("submit", async (event) => {
    event.preventDefault();
    const headers = { authorization: `Bearer ${form().querySelector("input")!.value.trim()}` };
    try {
      const { session } = await (await request("/pages/session", { method: "POST", headers })).json();
      localStorage.setItem(SESSION, session);
      settle();
      document.querySelector("main")!.focus();
    } catch (error) {
      form().querySelector("output")!.value = sentence(messageOf(error));
    }
  });
}

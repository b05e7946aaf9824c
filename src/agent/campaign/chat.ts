/** One question to an OpenAI-compatible chat endpoint. */

import { z } from "zod";
import { messageOf } from "../../../histories/errors.ts";
import { brief } from "../../../histories/json.ts";

export interface Endpoint {
  /** The API's base, such as http://127.0.0.1:11434/v1, or the whole address of its chat completions. */
  readonly url: string;
  readonly model: string;
  readonly key?: string;
  /** Milliseconds, for the whole answer. */
  readonly timeout: number;
  /** Servers disagree on `max_tokens`, `temperature` and `response_format`, so only the operator adds such fields. */
  readonly request: { readonly [field: string]: unknown };
}

const MAX_REPLY_BYTES = 256 * 1024;
const MAX_QUOTE_LENGTH = 300;

/** Some servers give a list of parts. Those of other types, such as the model's thinking, are not its answer. */
const PART = z.object({ type: z.string().optional(), text: z.unknown().optional(), refusal: z.string().nullish() });
const CONTENT = z.preprocess(
  (given) => [given ?? []].flat().map((part) => (typeof part === "string" ? { text: part } : part)),
  z.array(PART),
);
const TEXT_TYPES = ["text", "output_text", undefined];

const COMPLETION = z.object({
  choices: z
    .array(
      z.object({
        finish_reason: z.string().nullish(),
        message: z.object({ content: CONTENT.default([]), refusal: z.string().nullish() }),
      }),
    )
    .min(1),
});
/** OpenAI's shape, and the bare string that some local servers send. */
const FAILURE = z.object({ error: z.union([z.string(), z.object({ message: z.string() })]) });

/** Gives the model's text, or rejects with what was wrong. */
export async function ask(endpoint: Endpoint, system: string, user: string, signal: AbortSignal): Promise<string> {
  const { status, text } = await post(endpoint, system, user, signal);
  // A server may repeat a key that it turns down, and this goes into the ledger.
  const quote = (said: string): string =>
    brief(endpoint.key ? said.replaceAll(endpoint.key, "(the key)") : said, MAX_QUOTE_LENGTH);
  const body = jsonOf(text);
  const error = FAILURE.safeParse(body).data?.error;
  if (status !== 200 || error !== undefined) {
    throw new Error(`it answered ${status}: ${quote(typeof error === "object" ? error.message : (error ?? text))}`);
  }
  const choice = COMPLETION.safeParse(body).data?.choices[0];
  if (!choice) throw new Error(`its reply is no chat completion: ${quote(text)}`);
  const { finish_reason: reason, message } = choice;
  const refusal = message.refusal || message.content.find((part) => part.refusal)?.refusal;
  if (refusal) throw new Error(`the model refused: ${quote(refusal)}`);
  if (reason === "length" || reason === "content_filter") throw new Error(`its answer was cut short (${reason})`);
  const answer = message.content
    .map((part) => (TEXT_TYPES.includes(part.type) && typeof part.text === "string" ? part.text : ""))
    .join("");
  if (!answer) throw new Error("its answer has no text");
  return answer;
}

export function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

async function post(
  { url, model, key, timeout, request }: Endpoint,
  system: string,
  user: string,
  signal: AbortSignal,
): Promise<{ status: number; text: string }> {
  const address = new URL(url);
  address.pathname = address.pathname.replace(/(\/chat\/completions)?\/*$/, "/chat/completions");
  const messages = [
    { role: "system", content: system },
    { role: "user", content: user },
  ];
  const limit = AbortSignal.timeout(timeout);
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  try {
    const response = await fetch(address, {
      method: "POST",
      headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify({ ...request, model, messages, stream: false }),
      // The ledger goes only where the operator said.
      redirect: "manual",
      signal: AbortSignal.any([signal, limit]),
    });
    for await (const chunk of response.body ?? []) {
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES) break;
      chunks.push(chunk);
    }
    if (bytes <= MAX_REPLY_BYTES) return { status: response.status, text: Buffer.concat(chunks).toString() };
  } catch (error) {
    if (limit.aborted) throw new Error(`it gave no answer within ${timeout / 1000} s`);
    throw new Error(`it cannot be reached: ${messageOf((error as Error).cause ?? error)}`);
  }
  throw new Error(`its reply is longer than ${MAX_REPLY_BYTES / 1024} KiB`);
}

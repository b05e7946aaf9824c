/** Takes request bodies as bytes, within the limits. Making sense of them is the threads' work. */

import type { Readable } from "node:stream";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { AlibiError, messageOf } from "../../../histories/errors.ts";
import { parseExactJson } from "../../../histories/exact-json.ts";
import type { FormatName } from "../../../histories/formats/formats.ts";
import { brief } from "../../../histories/json.ts";
import { utf8Text } from "../../utf8.ts";
import type { Context } from "../context.ts";
import { Refusal } from "../errors.ts";
import { MAX_SETTINGS_BYTES, type Settings } from "../settings.ts";
import type { Body } from "../work/body.ts";

declare module "fastify" {
  interface FastifyContextConfig {
    /** The body is a history. Any other is JSON, and small. */
    takesHistory?: boolean;
  }
}

export const MEDIA_TYPES: Readonly<Record<string, FormatName>> = {
  "application/x-ndjson": "jsonl",
  "application/json": "json",
  "application/edn": "edn",
  "application/msgpack": "msgpack",
};
/** With their aliases. */
const FORMATS_BY_TYPE = new Map<string, FormatName>([
  ...Object.entries(MEDIA_TYPES),
  ["application/jsonl", "jsonl"],
  ["application/ndjson", "jsonl"],
  ["application/x-msgpack", "msgpack"],
  ["application/vnd.msgpack", "msgpack"],
]);

export function addBodies(app: FastifyInstance, { settings, metrics }: Context): void {
  const held = new Map<FastifyRequest, number>();
  let heldBytes = 0;
  const hold = (request: FastifyRequest, bytes: number): void => {
    const more = bytes - (held.get(request) ?? 0);
    if (more <= 0) return;
    // One body alone is always taken, or it could never be.
    if (heldBytes + more > settings.maxQueuedBytes && held.size > Number(held.has(request))) {
      throw new Refusal(
        "busy",
        `bodies of ${heldBytes} bytes are waiting, and the limit is ${settings.maxQueuedBytes}`,
      );
    }
    held.set(request, bytes);
    heldBytes += more;
  };
  const release = (request: FastifyRequest): void => {
    heldBytes -= held.get(request) ?? 0;
    held.delete(request);
  };
  metrics.gauge("alibi_queued_bytes", "Bytes of request bodies that are not yet dealt with", () => heldBytes);

  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", async (request: FastifyRequest, payload: Readable) => {
    const { takesHistory } = request.routeOptions.config;
    const limit = takesHistory ? settings.maxBodyBytes : MAX_SETTINGS_BYTES;
    const admit = (bytes: number): void => {
      if (bytes > limit) throw new Refusal("limit", `the body is past the limit of ${limit} bytes`);
      hold(request, bytes);
    };
    // A false or absent length gains nothing: fastify's own limit does not bind a stream, so the bytes are counted.
    admit(Number(request.headers["content-length"] ?? 0));
    const bytes = await collect(payload, admit);
    return takesHistory ? bytes : jsonOf(bytes);
  });
  // This runs once the work is done, even if the client has gone by then.
  app.addHook("onSend", async (request) => release(request));
}

/** The history that a request carries. */
export function bodyOf({ body, headers }: FastifyRequest, { maxExpandedBytes }: Settings): Body {
  const bytes = (body as Uint8Array | undefined) ?? new Uint8Array(0);
  if (bytes.length === 0) return { bytes, format: "jsonl", gzip: false, maxExpandedBytes };
  const type = (headers["content-type"] ?? "").split(";")[0]!.trim().toLowerCase();
  const format = FORMATS_BY_TYPE.get(type);
  if (!format) {
    const types = Object.keys(MEDIA_TYPES).join(", ");
    throw new Refusal("unsupported-type", `the Content-Type is ${brief(type)}, but must be one of ${types}`);
  }
  const encoding = (headers["content-encoding"] ?? "identity").trim().toLowerCase();
  if (!["identity", "gzip", "x-gzip"].includes(encoding)) {
    throw new Refusal("unsupported-type", `the Content-Encoding is ${brief(encoding)}, but can only be gzip`);
  }
  // One scanner reads JSON Lines and arrays.
  return { bytes, format: format === "json" ? "jsonl" : format, gzip: encoding !== "identity", maxExpandedBytes };
}

/** The result has a buffer to itself, so it can be moved to another thread. */
function collect(payload: Readable, admit: (bytes: number) => void): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let length = 0;
    const take = (chunk: Buffer): void => {
      try {
        length += chunk.length;
        admit(length);
        chunks.push(chunk);
      } catch (error) {
        // The rest flows on and is dropped, so that a client which is still sending can read the refusal.
        payload.off("data", take).off("end", end);
        chunks.length = 0;
        reject(error);
      }
    };
    const end = (): void => {
      const bytes = Buffer.allocUnsafeSlow(length);
      let at = 0;
      for (const chunk of chunks.splice(0)) at += chunk.copy(bytes, at);
      payload.off("close", cut);
      resolve(bytes);
    };
    const cut = (): void => reject(new AlibiError("unreadable", "the request ended before its body"));
    if (payload.destroyed) cut();
    payload.on("data", take).on("end", end).on("error", cut).on("close", cut);
  });
}

function jsonOf(bytes: Uint8Array): unknown {
  if (bytes.length === 0) return undefined;
  try {
    return parseExactJson(utf8Text(bytes));
  } catch (error) {
    if (error instanceof AlibiError) throw error;
    throw new AlibiError("syntax", `the body is not JSON: ${messageOf(error)}`);
  }
}

/** A history as a request brought it. */

import { gunzipSync } from "node:zlib";
import { AlibiError, messageOf } from "../../../histories/errors.ts";
import type { FormatName } from "../../../histories/formats/formats.ts";

export interface Body {
  readonly bytes: Uint8Array;
  readonly format: FormatName;
  readonly gzip: boolean;
  readonly maxExpandedBytes: number;
}

export function expanded({ bytes, gzip, maxExpandedBytes }: Body): Uint8Array {
  if (!gzip || bytes.length === 0) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: maxExpandedBytes, chunkSize: 1 << 18 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_BUFFER_TOO_LARGE") {
      throw new AlibiError("unreadable", `the gzip data is damaged: ${messageOf(error)}`);
    }
    throw new AlibiError("limit", `the body expands past the limit of ${maxExpandedBytes} bytes; send smaller batches`);
  }
}

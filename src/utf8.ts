/** Settings and reports are UTF-8 text, in a file or in a request. */

const decoder = new TextDecoder("utf-8", { fatal: true });

/** It drops a byte order mark, and throws on any other encoding. */
export function utf8Text(bytes: Uint8Array): string {
  // UTF-16 with no byte order mark is valid UTF-8, and YAML would take it for one long string.
  if (bytes.includes(0)) throw new Error("it has zero bytes, as UTF-16 does");
  return decoder.decode(bytes);
}

import { visitFields } from "../../histories/formats/fields.ts";
import { FORMATS } from "../../histories/formats/formats.ts";
import { HistoryReader } from "../../histories/io/reader.ts";
import { Values } from "../../histories/values.ts";

/** Reads `input` in chunks of `chunkBytes`. */
export async function read(format, input, chunkBytes = Infinity) {
  const bytes = Buffer.from(input);
  const reader = new HistoryReader(await FORMATS[format].load());
  for (let at = 0; at < bytes.length; at += chunkBytes) reader.push(bytes.subarray(at, at + chunkBytes));
  return reader.finish();
}

export async function write(format, history) {
  const writer = (await FORMATS[format].load()).writer();
  return Buffer.concat([writer.head, writer.write(history), writer.tail].map((part) => Buffer.from(part)));
}

export function eventsOf(history) {
  const values = new Values(history);
  return Array.from({ length: history.length }, (_, event) => {
    const fields = [];
    visitFields(values, event, {
      scalar: (name, value) =>
        fields.push([name, typeof value === "bigint" && value < 2 ** 53 ? Number(value) : value]),
      taped: (name, at) => fields.push([name, values.decode(at)]),
    });
    return Object.fromEntries(fields);
  });
}

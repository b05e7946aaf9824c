// The baseline: parse every line of a JSON Lines history on one thread, and check nothing.
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";

createInterface({ input: createReadStream(process.argv[2]) }).on("line", (line) => JSON.parse(line));

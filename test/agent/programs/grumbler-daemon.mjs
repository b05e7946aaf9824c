// A store of one set that keeps a journal. It logs a warning at every fifth write, and exits at the twentieth of each life.

import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:http";

appendFileSync("journal", "");
const writes = readFileSync("journal", "utf8")
  .split("\n")
  .filter(Boolean)
  .map((line) => JSON.parse(line));
let count = 0;

createServer((request, response) => {
  const { f, key, value } = JSON.parse(decodeURIComponent(request.url.slice(1)));
  if (f === "add") {
    if (++count === 20) process.exit(1);
    console.log(count % 5 === 0 ? "WARNING: the cache is full" : `added ${value}`);
    appendFileSync("journal", `${JSON.stringify({ key, value })}\n`);
    writes.push({ key, value });
  }
  response.end(JSON.stringify(f === "add" ? value : writes.filter((one) => one.key === key).map((one) => one.value)));
}).listen(Number(process.argv[2]), "127.0.0.1");

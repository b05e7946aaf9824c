// Preloaded into a timed process. As it exits, it writes what all its threads used to descriptor 3.
if (require("node:worker_threads").isMainThread) {
  process.on("exit", () => require("node:fs").writeSync(3, JSON.stringify(process.resourceUsage())));
}

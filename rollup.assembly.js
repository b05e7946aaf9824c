// Compiles the scanners and the kernels from AssemblyScript. Each lands beside its host, in the source for tests and
// in the build.

import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";

/**
 * 48 MiB, which holds the scan of any usual chunk and costs nothing until it is written. Growing would detach the memory's
 * buffer, and once any buffer has been detached, V8 tests for that at every use of a typed array on the thread.
 */
const INITIAL_PAGES = 768;
const SCANNER = { folder: "histories/formats", flags: `--initialMemory ${INITIAL_PAGES}` };
const KERNEL_FLAGS = "--importMemory --uncheckedBehavior always";
/** Each is compiled from the file of its name, in its folder's `assembly`. */
const MODULES = {
  json: SCANNER,
  edn: SCANNER,
  msgpack: SCANNER,
  kernels: { folder: "checkers/graph", flags: KERNEL_FLAGS },
  gates: { folder: "checkers/models/transactions/stream", flags: KERNEL_FLAGS },
  dash: { folder: "checkers/models/linearizable/check", flags: KERNEL_FLAGS },
};
const OTHER_SOURCES = [
  "rollup.assembly.js",
  "histories/field-codes.ts",
  "checkers/models/linearizable/check/dash-layout.ts",
];
const FLAGS = "-O3 --runtime stub --enable simd --noAssert --use abort=";
const FEATURES = ["MutableGlobals", "SignExt", "NontrappingFPToInt", "BulkMemory", "BulkMemoryOpt", "SIMD128"];
/** V8 inlines no WebAssembly, so the compiler must. This takes in the helpers of a token, and leaves the rare paths. */
const MAX_INLINED_SIZE = 150;

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

async function compile(entry, flags, outFile) {
  const [{ main }, { default: binaryen }] = await Promise.all([
    import("assemblyscript/asc"),
    import("assemblyscript/binaryen"),
  ]);
  const { error, stderr } = await main([entry, "--outFile", outFile, ...`${FLAGS} ${flags}`.split(" ")]);
  if (error) throw new Error(`${error.message}\n${stderr}`);
  const module = binaryen.readBinary(readFileSync(outFile));
  module.setFeatures(FEATURES.reduce((all, name) => all | binaryen.Features[name], 0));
  binaryen.setAlwaysInlineMaxSize(MAX_INLINED_SIZE);
  module.runPasses(["inlining-optimizing"]);
  writeFileSync(outFile, module.emitBinary());
}

export const assembly = {
  name: "assembly",
  async buildStart() {
    for (const [name, { folder, flags }] of Object.entries(MODULES)) {
      const path = `${folder}/${name}.wasm`;
      const sources = readdirSync(`${folder}/assembly`).map((file) => `${folder}/assembly/${file}`);
      if ([...sources, ...OTHER_SOURCES].some((source) => changedAt(source) >= changedAt(path)))
        await compile(`${folder}/assembly/${name}.ts`, flags, path);
      this.emitFile({ type: "asset", fileName: `${name}.wasm`, source: readFileSync(path) });
    }
  },
};

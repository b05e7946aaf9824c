// Compiles the scanners from AssemblyScript. Each lands beside its host, in the source for tests and in the build.

import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";

const FORMATS = "histories/formats";
const SOURCES = [
  "rollup.scanners.js",
  "histories/field-codes.ts",
  ...readdirSync(`${FORMATS}/assembly`).map((name) => `${FORMATS}/assembly/${name}`),
];
/**
 * 48 MiB, which holds the scan of any usual chunk and costs nothing until it is written. Growing would detach the memory's
 * buffer, and once any buffer has been detached, V8 tests for that at every use of a typed array on the thread.
 */
const INITIAL_PAGES = 768;
const FLAGS = `-O3 --runtime stub --enable simd --noAssert --use abort= --initialMemory ${INITIAL_PAGES}`.split(" ");
const FEATURES = ["MutableGlobals", "SignExt", "NontrappingFPToInt", "BulkMemory", "BulkMemoryOpt", "SIMD128"];
/** V8 inlines no WebAssembly, so the compiler must. This takes in the helpers of a token, and leaves the rare paths. */
const MAX_INLINED_SIZE = 150;

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

async function compile(syntax, outFile) {
  const [{ main }, { default: binaryen }] = await Promise.all([
    import("assemblyscript/asc"),
    import("assemblyscript/binaryen"),
  ]);
  const { error, stderr } = await main([`${FORMATS}/assembly/${syntax}.ts`, "--outFile", outFile, ...FLAGS]);
  if (error) throw new Error(`${error.message}\n${stderr}`);
  const module = binaryen.readBinary(readFileSync(outFile));
  module.setFeatures(FEATURES.reduce((all, name) => all | binaryen.Features[name], 0));
  binaryen.setAlwaysInlineMaxSize(MAX_INLINED_SIZE);
  module.runPasses(["inlining-optimizing"]);
  writeFileSync(outFile, module.emitBinary());
}

export const scanners = {
  name: "scanners",
  async buildStart() {
    for (const syntax of ["json", "edn", "msgpack"]) {
      const path = `${FORMATS}/${syntax}.wasm`;
      if (SOURCES.some((source) => changedAt(source) >= changedAt(path))) await compile(syntax, path);
      this.emitFile({ type: "asset", fileName: `${syntax}.wasm`, source: readFileSync(path) });
    }
  },
};

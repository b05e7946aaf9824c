import { defineConfig } from "vitest/config";

// These tests need programs that npm does not install: python3, curl, redis-server and chromium.
export default defineConfig({
  test: { include: ["test/system/**/*.test.ts"], testTimeout: 180_000 },
});

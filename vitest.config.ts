import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const local = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig(({ mode }) => ({
  resolve: {
    alias: [
      { find: /^kubewire$/, replacement: local("src/index.ts") },
      {
        find: /^kubewire\/(runtime|client|informer|webhook|schema|controller|testing|crd|yaml)$/,
        replacement: `${local("src")}/$1/index.ts`,
      },
      { find: /^kubewire\/(.+)$/, replacement: `${local("out")}/$1.ts` },
    ],
  },
  test: {
    // `npm run test:releases` needs upstream's archives, which the other tests do without.
    include: [mode === "releases" ? "test/releases/*.check.ts" : "test/**/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
}));

import { availableParallelism } from "node:os";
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
    globalSetup: "test/support/global-setup.ts",
    // Most tests spend their time waiting for a server, so there are more workers than cores.
    maxWorkers: Math.min(2 * availableParallelism(), 12),
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
}));

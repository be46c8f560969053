import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const local = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^kubewire$/, replacement: local("src/index.ts") },
      { find: /^kubewire\/(runtime|client|informer|webhook|schema)$/, replacement: `${local("src")}/$1/index.ts` },
      { find: /^kubewire\/(.+)$/, replacement: `${local("out")}/$1.ts` },
    ],
  },
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});

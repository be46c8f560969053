import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const local = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** Short files that take long. Until it has timed a run, vitest goes by size and would leave them for the end. */
const slowFiles = [
  "shipping/from-init",
  "shipping/certificates",
  "informer/chaos",
  "controller/contest",
  "package/install",
  "package/types",
  "package/runtimes",
];

class SlowFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isSlow = ({ moduleId }: TestSpecification): boolean =>
      slowFiles.some((name) => moduleId.endsWith(`/${name}.test.ts`));
    const sorted = await super.sort(files);
    return [...sorted.filter(isSlow), ...sorted.filter((file) => !isSlow(file))];
  }
}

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
    sequence: { sequencer: SlowFilesFirst },
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
}));

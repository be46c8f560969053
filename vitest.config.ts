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

// The servers and the compiler that tests start are Go programs. With more memory, they spend less time collecting.
process.env["GOGC"] ??= "400";

export default defineConfig(({ mode }) => ({
  resolve: {
    alias: [
      { find: /^kubewire$/, replacement: local("src/index.ts") },
      // The runtime and the bindings come from dist/, which the global setup keeps fresh. Node loads them several times
      // as fast as vitest does, and almost every test file needs them.
      { find: /^kubewire\/runtime$/, replacement: local("dist/src/runtime/index.js") },
      {
        find: /^kubewire\/(client|informer|webhook|schema|controller|testing|crd|yaml)$/,
        replacement: `${local("src")}/$1/index.ts`,
      },
      { find: /^kubewire\/(.+)$/, replacement: `${local("dist/out")}/$1.js` },
    ],
  },
  test: {
    // `npm run test:releases` needs upstream's archives, which the other tests do without.
    include: [mode === "releases" ? "test/releases/*.check.ts" : "test/**/*.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    // Most tests spend their time waiting for a server, so there are more workers than cores.
    maxWorkers: Math.min(2 * availableParallelism(), 12),
    sequence: { sequencer: SlowFilesFirst },
    server: { deps: { external: [new RegExp(`^${local("dist")}/`.replaceAll(".", "\\."))] } },
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
}));

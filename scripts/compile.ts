import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { build, type BuildOptions, type Plugin } from "esbuild";
import { $, glob } from "zx";

type Targets = Record<string, string | Record<string, string> | null>;

type Manifest = Record<"exports" | "bin" | "dependencies", Targets>;

const runtimeEntry = "src/runtime/index";

/** Splitting would make a chunk of each small file in `src/core`, so they are built as one, `#core`. */
const coreAsOneFile = (root: string): Plugin => ({
  name: "core as one file",
  setup(builder) {
    builder.onResolve({ filter: /^\./ }, ({ path, resolveDir }) =>
      resolve(resolveDir, path).startsWith(resolve(root, "src/core") + sep)
        ? { path: "#core", external: true }
        : undefined,
    );
  },
});

/** Node takes longer to resolve a package's name than a path, and importing a group resolves the runtime three times. */
async function importRuntimeByPath(dist: string): Promise<void> {
  for (const file of await glob("out/*/*.js", { cwd: dist, absolute: true })) {
    const code = readFileSync(file, "utf8");
    writeFileSync(file, code.replace(/(from ?)"kubewire\/runtime"/, `$1"../../${runtimeEntry}.js"`));
  }
}

/**
 * Compiles a copy of the project into its `dist/`. Each file costs import time, so the runtime becomes one file,
 * and a group module loads only that and its codecs.
 */
export async function compile(root: string): Promise<void> {
  const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as Manifest;
  const entries = Object.values({ ...manifest.exports, ...manifest.bin })
    .flatMap((target) => (typeof target === "string" ? target : Object.values(target ?? {})))
    .flatMap((path) => path.match(/dist\/(src.*)\.js$/)?.[1] ?? []);
  const coreFiles = (await glob("src/core/**/*.ts", { cwd: root })).sort();
  const modules = await glob(["out/**/*.ts", "!**/*.wire.ts"], { cwd: root });
  const dist = join(root, "dist");
  const common: BuildOptions = { absWorkingDir: resolve(root), format: "esm", platform: "node", target: "node20" };
  const toDist: BuildOptions = { ...common, outdir: "dist", outbase: "." };

  rmSync(dist, { recursive: true, force: true });
  await Promise.all([
    build({
      ...toDist,
      entryPoints: [`${runtimeEntry}.ts`],
      bundle: true,
    }),
    build({
      ...common,
      stdin: { contents: coreFiles.map((file) => `export * from "./${file}";`).join(""), resolveDir: resolve(root) },
      outfile: "dist/src/core/index.js",
      bundle: true,
      external: ["kubewire/*"],
    }),
    build({ ...toDist, entryPoints: modules }),
    // The codecs are most of what an import parses, and have no comment that a bundler needs.
    build({ ...toDist, entryPoints: ["out/**/*.wire.ts"], minify: true }),
    build({
      ...toDist,
      entryPoints: entries.filter((path) => path !== runtimeEntry).map((path) => `${path}.ts`),
      chunkNames: "chunks/[name]-[hash]",
      bundle: true,
      splitting: true,
      plugins: [coreAsOneFile(root)],
      // The package has one copy of the runtime and of the bindings. A library that is not among the dependencies
      // is bundled, since we need one small function of it.
      external: ["kubewire", "kubewire/*", ...Object.keys(manifest.dependencies)],
    }),
    $({ preferLocal: true, stdio: "inherit" })`tsc -p ${join(root, "tsconfig.build.json")}`,
  ]);
  await importRuntimeByPath(dist);
  copyFileSync(join(root, "out/kubernetes.binpb"), join(dist, "kubernetes.binpb"));
  chmodSync(join(root, manifest.bin["kubewire"] as string), 0o755);
}

import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { $, glob } from "zx";

/** Compiles a copy of the project into its `dist/`. Shared code goes in few chunks, since each file costs import time. */
export async function compile(root: string): Promise<void> {
  const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as Record<
    "exports" | "bin",
    Record<string, string | Record<string, string> | null>
  >;
  const published = Object.values({ ...manifest.exports, ...manifest.bin })
    .flatMap((target) => (typeof target === "string" ? target : Object.values(target ?? {})))
    .flatMap((path) => path.match(/dist\/(src.*)\.js$/)?.[1] ?? []);
  const modules = await glob(["out/**/*.ts", "!**/*.wire.ts"], { cwd: root });
  const dist = join(root, "dist");
  rmSync(dist, { recursive: true, force: true });
  await Promise.all([
    build({
      absWorkingDir: resolve(root),
      entryPoints: [
        ...published.map((path) => `${path}.ts`).filter((path) => existsSync(join(root, path))),
        ...modules,
      ],
      outdir: "dist",
      outbase: ".",
      chunkNames: "chunks/[name]-[hash]",
      bundle: true,
      splitting: true,
      format: "esm",
      platform: "node",
      target: "node20",
      packages: "external",
    }),
    $({ preferLocal: true, stdio: "inherit" })`tsc -p ${join(root, "tsconfig.build.json")}`,
  ]);
  for (const path of await glob("out/**/*.wire.d.ts", { cwd: dist })) rmSync(join(dist, path));
  chmodSync(join(root, manifest.bin["kubewire"] as string), 0o755);
}

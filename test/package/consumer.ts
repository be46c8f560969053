import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { runSource, succeed } from "../support/run.js";

export const tsc = resolve("node_modules/.bin/tsc");

/** The release tarball, but for upstream's descriptions, which need its archives. */
async function packTarball(folder: string) {
  const { code, stderr } = await runSource("scripts/package.ts", ["--no-descriptions", "--out", folder]);
  if (code !== 0) throw new Error(stderr);
  return stderr.trim().split("\n").at(-1)!;
}

/** A git URL for the working tree as it is now. */
export async function commitWorkingTree(folder: string) {
  cpSync(".", folder, {
    recursive: true,
    filter: (path) => !["node_modules", ".git", ".cache", "dist"].includes(basename(path)),
  });
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "Test"]])
    await succeed("git", args, { cwd: folder });
  return `git+${pathToFileURL(folder)}`;
}

/** Turns an empty folder into a strict TypeScript project that depends on kubewire. */
export async function installInto(folder: string, specifier: string) {
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module", private: true }));
  const compilerOptions = {
    strict: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
    typeRoots: [resolve("node_modules/@types")],
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  await succeed("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", specifier], { cwd: folder });
  return folder;
}

/** Packs the package and installs it into a new project, which keeps the tarball. Only the global setup calls this. */
export async function packAndInstall() {
  const folder = mkdtempSync(join(tmpdir(), "kubewire-installed-"));
  const dispose = () => rmSync(folder, { recursive: true, force: true });
  try {
    const tarball = await packTarball(folder);
    await installInto(folder, tarball);
    return { value: { folder, tarball }, dispose };
  } catch (error) {
    dispose();
    throw error;
  }
}

import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterAll } from "vitest";

/** Makes folders that are removed after the test file. By default they are in the project, where "kubewire" resolves. */
export function scratchFolders(parent = resolve(".cache/scratch")) {
  mkdirSync(parent, { recursive: true });
  const root = mkdtempSync(join(parent, "kubewire-"));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return () => mkdtempSync(join(root, "t"));
}

/** Every file's content, by path. */
export const snapshot = (folder: string) =>
  Object.fromEntries(
    (readdirSync(folder, { recursive: true }) as string[])
      .sort()
      .map((path) => [
        path,
        statSync(join(folder, path)).isFile() ? readFileSync(join(folder, path), "utf8") : "folder",
      ]),
  );

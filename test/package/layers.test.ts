import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { layers } from "../../oxlint.config.js";
import { run } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";

const newFolder = scratchFolders(tmpdir());

test.each([
  ["core/a.ts", 'export { a } from "../client/errors.js";', false],
  ["yaml/a.ts", 'export const a = import("../schema/index.js");', false],
  ["core/a.ts", 'export { a } from "node:fs";', false],
  ["client/watch/a.ts", 'export type { A } from "../../informer/store.js";', false],
  ["client/a.ts", 'export { a } from "kubewire/informer";', false],
  ["client/a.ts", 'export { tag } from "../runtime/wire/cursor.js";', false],
  ["index.ts", 'export { tag } from "./runtime/wire/cursor.js";', false],
  ["runtime/a.ts", 'export { a } from "../core/names.js";', false],
  ["client/a.ts", 'export { tag } from "kubewire/runtime";', true],
  ["informer/a.ts", 'export { a } from "../client/errors.js";', true],
])("in %s the linter allows `%s`: %s", async (file, code, isAllowed) => {
  const cwd = newFolder();
  mkdirSync(dirname(join(cwd, "src", file)), { recursive: true });
  writeFileSync(join(cwd, "src", file), code);
  copyFileSync("oxlint.config.js", join(cwd, "oxlint.config.mjs"));
  const result = await run(resolve("node_modules/.bin/oxlint"), ["-c", "oxlint.config.mjs"], { cwd });
  expect(result.code).toBe(isAllowed ? 0 : 1);
  expect(result.stdout.includes("no-restricted-imports")).toBe(!isAllowed);
});

test("every folder of the source is a layer with a rule", () => {
  const folders = readdirSync("src").filter((name) => !name.endsWith(".ts"));
  expect(Object.keys(layers).sort()).toEqual(folders.sort());
});

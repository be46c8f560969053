import { copyFileSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { layers } from "../../oxlint.config.js";
import { withFiles } from "../crd/support.js";
import { run } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";

const newFolder = scratchFolders(tmpdir());

function lint(files: Record<string, string>) {
  const cwd = newFolder();
  withFiles(join(cwd, "src"), files);
  copyFileSync("oxlint.config.js", join(cwd, "oxlint.config.mjs"));
  return run(resolve("node_modules/.bin/oxlint"), ["-c", "oxlint.config.mjs"], { cwd });
}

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
  const result = await lint({ [file]: code });
  expect(result.code).toBe(isAllowed ? 0 : 1);
  expect(result.stdout.includes("no-restricted-imports")).toBe(!isAllowed);
});

test.each([
  ['export { b } from "./b.js";', "no-cycle"],
  ['export type { B } from "./b.js";', "no-cycle"],
  ['import type * as b from "./b.js";\nexport type A = typeof b;', "no-cycle"],
  ['export type A = typeof import("./b.js");', "consistent-type-imports"],
])("the linter refuses a cycle that is closed by `%s`", async (code, rule) => {
  const result = await lint({ "client/a.ts": code, "client/b.ts": 'export type { A } from "./a.js";' });
  expect(result.code).toBe(1);
  expect(result.stdout).toContain(rule);
});

test("every folder of the source is a layer with a rule", () => {
  const folders = readdirSync("src").filter((name) => !name.endsWith(".ts"));
  expect(Object.keys(layers).sort()).toEqual(folders.sort());
});

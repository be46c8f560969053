import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../support/run.js";
import { scratchFolders, snapshot } from "../support/scratch.js";

const newFolder = scratchFolders(tmpdir());

test.each([
  ['My "$&" Operator_2', "my-operator-2"],
  ["演算子", "site-operator"],
  [`${"a".repeat(55)}-b`, "a".repeat(55)],
])("init names the operator in the folder %s %s", async (folder, name) => {
  const project = join(newFolder(), "new", folder);
  expect((await runCli(["init", project])).code).toBe(0);
  const files = snapshot(project);
  expect(files["operator.ts"]).toContain(`name: "${name}",`);
  expect(files["manifests.ts"]).toContain(`"${name}-system"`);
  expect(JSON.parse(files["package.json"]).name).toBe(name);
});

test("init asks for this copy of kubewire, and for the tools that the tests use", async () => {
  const cwd = newFolder();
  await runCli(["init", "."], { cwd });
  const { dependencies, devDependencies } = JSON.parse(snapshot(cwd)["package.json"]);
  const { kubewire, ...tools } = { ...dependencies, ...devDependencies };
  expect(resolve(cwd, kubewire.replace("file:", ""))).toBe(resolve("."));
  expect(JSON.parse(readFileSync("package.json", "utf8")).devDependencies).toMatchObject(tools);
});

test("init writes nothing if a file exists, or a link in its place", async () => {
  const [project, elsewhere] = [newFolder(), newFolder()];
  writeFileSync(join(project, "main.ts"), "mine");
  symlinkSync(join(elsewhere, "missing"), join(project, "package.json"));
  const { code, stderr } = await runCli(["init", project]);
  expect(code).toBe(1);
  expect(stderr).toContain("already has main.ts, package.json, so nothing was written");
  expect(readdirSync(project)).toEqual(["main.ts", "package.json"]);
  expect(readFileSync(join(project, "main.ts"), "utf8")).toBe("mine");
  expect(readdirSync(elsewhere)).toEqual([]);
});

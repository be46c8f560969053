import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { expect, it, vi } from "vitest";
import { findChanges, writeOutput } from "../../src/generator/write.js";
import { runSource } from "../support/run.js";
import { scratchFolders, snapshot } from "../support/scratch.js";

vi.mock("node:fs", { spy: true });

const newFolder = scratchFolders();
const signature = (path: string) => `// ${path} is ours`;
const emitted = (text: string, ...paths: string[]) => ({
  signature,
  files: new Map(paths.map((path) => [path, `${signature(path)}\n${text}\n`])),
});

function earlierOutput() {
  const folder = newFolder();
  writeOutput(folder, emitted("old", "a/v1.ts", "b/v1.ts", "c/v1.ts"));
  fs.writeFileSync(join(folder, "b/mine.ts"), "mine");
  fs.copyFileSync(join(folder, "b/v1.ts"), join(folder, "b/my-copy.ts"));
  return folder;
}

it("removes its own stale files, and no one else's", () => {
  const folder = earlierOutput();
  expect(writeOutput(folder, emitted("new", "a/v1.ts"))).toEqual({
    written: ["a/v1.ts"],
    removed: ["b/v1.ts", "c/v1.ts"],
  });
  expect(Object.keys(snapshot(folder))).toEqual(["a", "a/v1.ts", "b", "b/mine.ts", "b/my-copy.ts"]);
});

it.each([
  ["a file", "b/mine.ts", () => {}],
  ["a link", "link.ts", (folder: string) => fs.symlinkSync(join(folder, "a/v1.ts"), join(folder, "link.ts"))],
  ["a linked folder", "d/v1.ts", (folder: string) => fs.symlinkSync(newFolder(), join(folder, "d"))],
])("writes nothing if %s of the user's is in the way", (_, path, prepare) => {
  const folder = earlierOutput();
  prepare(folder);
  const before = snapshot(folder);
  expect(() => writeOutput(folder, emitted("new", "a/v1.ts", path))).toThrow("is in the way");
  expect(snapshot(folder)).toEqual(before);
});

it.each(["../x.ts", "/x.ts", "a/../../x.ts", "..\\x.ts"])("refuses the path %s", (path) => {
  expect(() => writeOutput(newFolder(), emitted("", path))).toThrow("not a safe file name");
});

it.each([1, 2, 3, 4, 5])("leaves the earlier output whole if rename %i fails", async (failing) => {
  const folder = earlierOutput();
  const before = snapshot(folder);
  const { renameSync } = await vi.importActual<typeof fs>("node:fs");
  let count = 0;
  vi.mocked(fs.renameSync).mockImplementation((from, to) => {
    if (++count === failing) throw new Error("disk full");
    renameSync(from, to);
  });
  expect(() => writeOutput(folder, emitted("new", "a/v1.ts", "d/v1.ts"))).toThrow("left it as it was: disk full");
  expect(snapshot(folder)).toEqual(before);
});

it("takes a checkout with CRLF and a BOM as up to date", () => {
  const folder = newFolder();
  const output = emitted("text", "a.ts");
  fs.writeFileSync(join(folder, "a.ts"), `\ufeff${output.files.get("a.ts")!.replaceAll("\n", "\r\n")}`);
  expect(findChanges(folder, output)).toEqual({ written: [], removed: [] });
});

it.each([
  ["SIGINT", true],
  ["SIGTERM", true],
  ["SIGKILL", false],
])("%s between two renames leaves the new output whole: %s; the next run tidies up", async (signal, isWhole) => {
  const [folder, expected] = [earlierOutput(), earlierOutput()];
  const output = emitted("new", "a/v1.ts", "b/v1.ts", "d/v1.ts");
  writeOutput(expected, output);
  const program = join(newFolder(), "program.mts");
  fs.writeFileSync(
    program,
    `import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    import { writeOutput } from ${JSON.stringify(resolve("src/generator/write.ts"))};
    const { renameSync } = fs;
    fs.renameSync = (from, to) => [renameSync(from, to), process.kill(process.pid, "${signal}")];
    syncBuiltinESMExports();
    writeOutput(${JSON.stringify(folder)}, { signature: ${signature}, files: new Map(${JSON.stringify([...output.files])}) });`,
  );
  expect(await runSource(program, [])).toMatchObject({ code: null, stderr: "" });
  expect(JSON.stringify(snapshot(folder)) === JSON.stringify(snapshot(expected))).toBe(isWhole);
  writeOutput(folder, output);
  expect(snapshot(folder)).toEqual(snapshot(expected));
});

it("refuses a group that is named like a generated file", () => {
  expect(() => writeOutput(newFolder(), emitted("", "scheme.ts", "scheme.ts/v1.ts"))).toThrow(
    "no group can have that name",
  );
});

import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, it } from "vitest";
import { run, runCli } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";
import { tsc } from "./consumer.js";
import { samplesOf } from "./samples.js";

const pages = [
  "README.md",
  ...readdirSync("docs")
    .filter((file) => file.endsWith(".md"))
    .map((file) => `docs/${file}`),
];
const folder = scratchFolders()();

it("every TypeScript sample in the docs compiles under strict", async () => {
  expect((await runCli(["crd", "docs/widget.crd.yaml", "--out", join(folder, "generated")])).code).toBe(0);
  expect((await runCli(["api", "test/generator/zoo", "--out", join(folder, "zoo")])).code).toBe(0);
  const samples = pages.flatMap(samplesOf);
  expect(new Set(samples.map(({ name }) => name)).size).toBe(samples.length);
  expect(samples.length).toBeGreaterThan(10);
  for (const { name, code } of samples) writeFileSync(join(folder, name), `${code}export {};\n`);
  const compilerOptions = { noUnusedLocals: false, noUnusedParameters: false };
  writeFileSync(
    join(folder, "tsconfig.json"),
    JSON.stringify({ extends: resolve("tsconfig.json"), compilerOptions, include: ["."] }),
  );
  expect(await run(tsc, ["-p", folder])).toMatchObject({ code: 0, stdout: "" });
});

it.each(pages)("every link in %s leads to a file", (page) => {
  const targets = [...readFileSync(page, "utf8").matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) =>
    join(dirname(page), target),
  );
  expect(targets.filter((target) => !existsSync(target))).toEqual([]);
});

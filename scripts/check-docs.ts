// Usage: check-docs [PATH...]
// Prints each public name, option, field and method that has no JSDoc, in all of src/ or under the given paths.
import { readFileSync, statSync } from "node:fs";
import { relative } from "node:path";
import { findUndocumented } from "./undocumented.js";

const paths = process.argv.slice(2);
// A misspelt path must not pass as fully documented.
for (const path of paths) statSync(path);
const isSelected = (file: string): boolean =>
  paths.length === 0 || paths.some((path) => !relative(path, file).startsWith(".."));

const { exports } = JSON.parse(readFileSync("package.json", "utf8")) as { exports: Record<string, object | string> };
const entryPoints = Object.entries(exports)
  // Only generated code imports kubewire/runtime. What programs use of it is also exported from the root.
  .filter(([name]) => name !== "./runtime")
  .flatMap(([, target]): string[] => (typeof target === "string" ? [target] : Object.values(target ?? {})))
  .flatMap((target) => target.match(/^\.\/dist\/(src\/.*)\.js$/)?.[1] ?? [])
  .map((path) => `${path}.ts`);

const missing = findUndocumented("tsconfig.build.json", entryPoints, "src").filter(({ file }) => isSelected(file));
for (const { file, line, name } of missing) console.log(`${file}:${line} ${name}`);
console.error(`Public names without JSDoc: ${missing.length}`);
process.exitCode = missing.length > 0 ? 1 : 0;

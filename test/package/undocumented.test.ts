import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findUndocumented } from "../../scripts/undocumented.js";
import { scratchFolders } from "../support/scratch.js";

const newFolder = scratchFolders();

const library = `
interface Options {
  /** Described. */
  described: string;
  option: string;
  /** Described. */
  nested: {
    inner: string;
    // Not JSDoc.
    commented: string;
  };
  /** Described. */
  short: { oneLine: string };
}
interface Base {
  inherited(): void;
}
interface Result extends Base {}
interface Internal {
  hidden: string;
}
/** Described. */
export function open(options: Options): Result {
  return { internal: {} as Internal } as never;
}
export const bare = (): void => {};
export const notExported = 1;
/** Described. */
export class Failure extends Error {
  override name = "Failure";
  code = 1;
  private secret = 1;
  #state = 1;
}
/** Described. */
export const table = {
  row: 1,
};`;

test("the check for JSDoc reports what a user can reach, and nothing else", () => {
  const folder = newFolder();
  const [tsconfig, index] = [join(folder, "tsconfig.json"), join(folder, "index.ts")];
  writeFileSync(tsconfig, JSON.stringify({ compilerOptions: { module: "nodenext", types: [] } }));
  writeFileSync(join(folder, "library.ts"), library);
  writeFileSync(index, 'export { open, bare, Failure, table } from "./library.js";');
  expect(findUndocumented(tsconfig, [index], folder).map(({ line, name }) => `${line} ${name}`)).toEqual([
    "5 Options.option",
    "8 Options.nested.inner",
    "10 Options.nested.commented",
    "16 Base.inherited",
    "26 bare",
    "31 Failure.code",
    "37 table.row",
  ]);
});

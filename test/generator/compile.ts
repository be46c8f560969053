import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { succeed } from "../support/run.js";

/** Type-checks a folder of generated modules with the project's own strict settings. */
export async function expectToCompile(folder: string) {
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ extends: resolve("tsconfig.json"), include: ["."] }));
  await succeed(resolve("node_modules/.bin/tsc"), ["-p", folder]);
}

import type { Source } from "../src/generator/download/source.js";
import { pinnedRelease } from "../src/generator/pin.js";
import { KubewireError } from "../src/runtime/errors.js";

export const pinnedSource: Source = {
  release: pinnedRelease,
  upstream: process.env["KUBEWIRE_UPSTREAM"],
  cacheFolder: ".cache/upstream",
  progress: (line) => console.error(line),
};

/** Runs a recipe, and prints an expected failure without a stack. */
export async function recipe(run: () => string | Promise<string>): Promise<void> {
  try {
    console.error(await run());
  } catch (error) {
    if (!(error instanceof KubewireError)) throw error;
    console.error(`error: ${error.message}`);
    process.exit(1);
  }
}

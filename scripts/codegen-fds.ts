import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { descriptorSet } from "../src/generator/emit/descriptor-set.js";
import { pinnedRelease } from "../src/generator/pin.js";
import { loadFacts } from "../src/generator/stored-facts.js";
import { recipe } from "./recipe.js";

await recipe(() => {
  const path = process.argv[2] ?? "out/kubernetes.binpb";
  const bytes = descriptorSet(loadFacts(".", pinnedRelease).packages);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes);
  return `${path}: ${bytes.length} bytes`;
});

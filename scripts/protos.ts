import { protoFacts } from "../src/generator/pipeline.js";
import { loadLock, storePackages } from "../src/generator/stored-facts.js";
import { pinnedSource, recipe } from "./recipe.js";

await recipe(async () => {
  const { packages, lock } = await protoFacts(pinnedSource, loadLock("protos"));
  storePackages("protos", lock, packages);
  return `protos/: ${packages.length} packages of Kubernetes ${lock.release}`;
});

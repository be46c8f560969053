import { GeneratorError } from "../src/generator/error.js";
import { swaggerFacts } from "../src/generator/pipeline.js";
import { loadLock, storeSwagger } from "../src/generator/stored-facts.js";
import { pinnedSource, recipe } from "./recipe.js";

await recipe(async () => {
  const { swagger, lock, staleCorrections } = await swaggerFacts(pinnedSource, loadLock("swagger"));
  if (staleCorrections.length > 0) {
    throw new GeneratorError(
      `${lock.release} does not need ${staleCorrections.join(", ")}; set \`last\` in src/generator/read/corrections.ts`,
    );
  }
  storeSwagger("swagger", lock, swagger);
  return `swagger/: ${swagger.resources.length} resources of Kubernetes ${lock.release}`;
});

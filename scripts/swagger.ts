import { swaggerFacts } from "../src/generator/pipeline.js";
import { loadLock, storeSwagger } from "../src/generator/stored-facts.js";
import { pinnedSource, recipe } from "./recipe.js";

await recipe(async () => {
  const { swagger, lock } = await swaggerFacts(pinnedSource, loadLock("swagger"));
  storeSwagger("swagger", lock, swagger);
  return `swagger/: ${swagger.resources.length} resources of Kubernetes ${lock.release}`;
});

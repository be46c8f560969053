import { join } from "node:path";
import { it } from "vitest";
import { emit } from "../../src/generator/emit/index.js";
import { withModules } from "../../src/generator/model/queries.js";
import { writeOutput } from "../../src/generator/write.js";
import { pinnedModel } from "../support/model.js";
import { has } from "../support/requirements.js";
import { scratchFolders } from "../support/scratch.js";
import { readShared } from "../support/shared.js";
import { expectNewerFieldToSurvive } from "../support/skew.js";

const folder = scratchFolders()();

// Without 1.33.1's archives, its swagger.json says which fields it had. test/releases does this with the real ones.
it.runIf(has("cluster", "shared"))("bindings cut back to 1.33.1's fields keep a field of 1.34", async () => {
  const { definitions } = JSON.parse(readShared("upstream/1.33.1/swagger.json").toString());
  const model = withModules(pinnedModel(), ({ path }) => path === "core/v1");
  for (const struct of model.modules
    .flatMap(({ declarations }) => declarations)
    .filter((each) => each.form === "struct")) {
    const properties = definitions[`io.k8s.api.core.v1.${struct.name}`]?.properties;
    if (properties) struct.fields = struct.fields.filter(({ name, wire }) => wire!.inline || name in properties);
  }
  writeOutput(folder, emit(model));
  await expectNewerFieldToSurvive((await import(join(folder, "core/v1.ts"))).Pod);
});

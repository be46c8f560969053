import { emit } from "../src/generator/emit/index.js";
import { kubernetesModel } from "../src/generator/model/kubernetes.js";
import { pinnedRelease } from "../src/generator/pin.js";
import { loadFacts } from "../src/generator/stored-facts.js";
import { writeOutput } from "../src/generator/write.js";
import { recipe } from "./recipe.js";

await recipe(() => {
  const model = kubernetesModel(loadFacts(".", pinnedRelease));
  const { written, removed } = writeOutput("out", emit(model, { isPackage: true }));
  return `out/: ${model.modules.length} modules, ${written.length + removed.length} files changed`;
});

import { kubernetesModel } from "../../src/generator/model/kubernetes.js";
import { pinnedRelease } from "../../src/generator/pin.js";
import { loadFacts } from "../../src/generator/stored-facts.js";

export const pinnedFacts = () => loadFacts(".", pinnedRelease);

export const pinnedModel = () => kubernetesModel(pinnedFacts());

import type { Source } from "./download/source.js";
import { obtainDeclarations, obtainSwagger, releaseSource, type Lock } from "./download/upstream.js";
import type { ModuleFacts } from "./model/go-module.js";
import type { ReleaseFacts } from "./model/kubernetes.js";
import { correct } from "./read/corrections.js";
import type { Descriptions, PackageFacts, SwaggerFacts } from "./read/facts.js";
import { readGoModule } from "./read/go-module.js";
import { readProtos } from "./read/protos.js";
import { readSwagger } from "./read/swagger.js";
import { builtInFacts } from "./stored-facts.js";

// From a release's name, or a module's folder, to its facts: the stages that the recipes and the CLI share.

export async function protoFacts(
  source: Source,
  locked?: Lock,
): Promise<{ packages: PackageFacts[]; descriptions: Descriptions; lock: Lock }> {
  const { files, lock } = await obtainDeclarations(source, locked);
  source.progress(`reading ${files.size} .proto and .go files`);
  return { ...readProtos(releaseSource(files)), lock };
}

export async function swaggerFacts(
  source: Source,
  locked?: Lock,
): Promise<{ swagger: SwaggerFacts; lock: Lock; staleCorrections: string[] }> {
  const { document, lock } = await obtainSwagger(source, locked);
  const swagger = readSwagger(document);
  return { swagger, lock, staleCorrections: correct(swagger, source.release) };
}

/** A release's facts with upstream's descriptions. */
export async function releaseFacts(
  source: Source,
  locks: { protos?: Lock; swagger?: Lock } = {},
): Promise<ReleaseFacts> {
  const { packages, descriptions } = await protoFacts(source, locks.protos);
  const { swagger } = await swaggerFacts(source, locks.swagger);
  return { release: source.release, packages, swagger, descriptions };
}

/** The facts of the API packages in and below a folder of a Go module. */
export function moduleFacts(folder: string): ModuleFacts {
  const builtIn = builtInFacts();
  const module = readGoModule(folder, builtIn.packages);
  const { name, withoutProtos, kubernetesMinor } = module;
  return { name, withoutProtos, kubernetesMinor, builtIn, ...readProtos(module) };
}

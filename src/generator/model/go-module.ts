// Anyone's Go module: the API whose REST facts come from `+genclient` markers, or from a server's discovery.
import type { KindFacts } from "kubewire/runtime";
import { apiVersionOf } from "../../core/objects/names.js";
import { groupBy } from "../../core/objects/values.js";
import { GeneratorError } from "../error.js";
import type { PackageFacts } from "../read/facts.js";
import { readGoModule } from "../read/go-module.js";
import { readProtos } from "../read/protos.js";
import { goNameOf, isListKind, isRequiredByTags, type DeclaredApi, type Message } from "./api.js";
import { declareApi } from "./declare.js";
import { declareKubernetes, type ReleaseFacts } from "./kubernetes.js";
import { applyLosses } from "./losses.js";
import { kindsIn, withGroups } from "./queries.js";
import { restFactsOf, statedPlural, type RestFacts, type TypeMeta } from "./resources.js";
import type { KindInfo, Model } from "./types.js";

/** A resource that a server's discovery lists. */
export type Served = TypeMeta & RestFacts;

export interface GoModuleOptions {
  /** The facts of the Kubernetes release that kubewire's own modules come from. */
  builtIn: ReleaseFacts;
  /** Overrides the markers. */
  served?: Served[] | undefined;
  groups?: string[] | undefined;
}

const protobufType = "application/vnd.kubernetes.protobuf";

/** `<group>/<version>` for each package. One that has no group, or whose path is taken, goes under `packages/`. */
function modulePaths(packages: PackageFacts[], builtIn: DeclaredApi): Map<PackageFacts, string> {
  const taken = new Set(builtIn.modules.map(({ path }) => path));
  return new Map(
    packages.map((owner) => {
      const usual = owner.group ? `${owner.group}/${owner.version}` : undefined;
      const path = usual && !taken.has(usual) ? usual : `packages/${owner.package}`;
      taken.add(path);
      return [owner, path];
    }),
  );
}

function checkPackages(name: string, packages: PackageFacts[]): void {
  if (packages.length === 0) {
    throw new GeneratorError(
      `${name} has no generated.proto; for its CRDs use "kubewire crd", or else an OpenAPI document or --from-cluster alone`,
    );
  }
  for (const [protoPackage, owners] of groupBy(packages, (owner) => owner.package)) {
    if (owners.length === 1) continue;
    const importPaths = owners.map(({ importPath }) => importPath).join(" and ");
    throw new GeneratorError(
      `${importPaths} both declare the protobuf package ${protoPackage}; name a folder that has only one of them`,
    );
  }
}

const typeMetaOf = ({ group, version }: PackageFacts, kind: string): TypeMeta => ({
  apiVersion: apiVersionOf(group, version!),
  kind,
});

/** Finds the kind of a Go type that a marker in `from` names, as `Name` or as `<import path>.Name`. */
function kindNamed(goName: string, from: PackageFacts, packages: PackageFacts[]): TypeMeta | undefined {
  const dot = goName.lastIndexOf(".");
  const owner = dot < 0 ? from : packages.find(({ importPath }) => importPath === goName.slice(0, dot));
  const name = goName.slice(dot + 1);
  return owner?.group !== undefined && Object.hasOwn(owner.messages, name) ? typeMetaOf(owner, name) : undefined;
}

/** Of a kind's resources, the one with the most verbs. The others are actions that take the kind. */
function discovered({ apiVersion, kind }: TypeMeta, served: Served[]): RestFacts | undefined {
  const matches = served.filter((each) => each.apiVersion === apiVersion && each.kind === kind);
  const [fullest] = matches.sort((a, b) => b.verbs.length - a.verbs.length);
  if (!fullest) return undefined;
  const { plural, scope, verbs, allNamespacesVerbs, subresources } = fullest;
  return { plural, scope, verbs, allNamespacesVerbs, subresources };
}

type Warn = (problem: string) => void;

function restFacts(
  message: Message,
  packages: PackageFacts[],
  served: Served[] | undefined,
  warn: Warn,
): RestFacts | undefined {
  const { name, owner, client } = message;
  const own = typeMetaOf(owner, name);
  const fromCluster = served && discovered(own, served);
  if (fromCluster || !client) return fromCluster;
  const facts = restFactsOf(own, client, (goName) => kindNamed(goName, owner, packages), warn);
  if (facts && served) warn("is not served by the cluster, so its REST facts come from its markers");
  // Such a name is often a plural already, and client-gen was told so on its command line.
  if (facts && /[^aiosu]s$/.test(name) && facts.plural.endsWith("ses") && !statedPlural(client))
    warn(`gets the plural "${facts.plural}" by client-gen's rule; if the server has another, add --from-cluster`);
  return facts;
}

function kindOf(
  message: Message,
  packages: PackageFacts[],
  served: Served[] | undefined,
  warn: Warn,
): KindInfo | undefined {
  const { name, owner } = message;
  if (!message.typeMeta)
    return void (message.client && warn("is marked +genclient, but has no TypeMeta that can be read"));
  if (owner.group === undefined)
    return void warn("is not a kind, because its package names no valid API group and version");
  const { apiVersion, kind } = typeMetaOf(owner, name);
  const facts: KindFacts = { apiVersion, group: owner.group, version: owner.version!, kind };
  if (isListKind(message)) return { facts: { ...facts, isList: true } };
  const rest = restFacts(message, packages, served, warn);
  if (!rest) return { facts };
  const listFacts = owner.messages[`${name}List`];
  const hasList =
    rest.verbs.includes("list") && listFacts && isListKind({ ...message, ...listFacts, name: `${name}List` });
  const list = hasList ? `${name}List` : undefined;
  return {
    facts: { ...facts, listKind: list, ...rest, contentTypes: ["application/json", protobufType, "application/yaml"] },
    list,
  };
}

/** The client asks for protobuf only where it can read both an object and a list. */
function settleContentTypes({ modules }: Model): void {
  for (const { declarations } of modules) {
    const kinds = kindsIn(declarations);
    for (const { protobuf, kind } of kinds) {
      if (!("contentTypes" in kind!.facts)) continue;
      const listHasCodec =
        kinds.find(({ name }) => name === kind!.list)?.protobuf ?? !kind!.facts.verbs.includes("list");
      if (protobuf && listHasCodec) continue;
      kind!.facts = { ...kind!.facts, contentTypes: kind!.facts.contentTypes.filter((type) => type !== protobufType) };
    }
  }
}

/** The model of the API packages in and below a folder of a Go module. */
export function goModuleModel(folder: string, { builtIn, served, groups }: GoModuleOptions): Model {
  const module = readGoModule(folder, builtIn.packages);
  const { packages, descriptions } = readProtos(module);
  checkPackages(module.name, packages);
  const imported = declareKubernetes(builtIn);
  const paths = modulePaths(packages, imported);
  const remarks: { path: string; text: string }[] = [];
  const declared = declareApi({
    packages,
    imported,
    descriptions,
    choices: { scalarMessages: [], unionMessages: [], omittedMessages: [], neverEmptyFields: [] },
    pathOf: (owner) => paths.get(owner),
    kindOf: (message) =>
      kindOf(message, [...packages, ...builtIn.packages], served, (problem) =>
        remarks.push({ path: paths.get(message.owner)!, text: `${goNameOf(message)} ${problem}` }),
      ),
    // An aggregated server does not enforce what tags merely imply, so `validate` insists only on what is marked.
    requirementsOf: (_, field) => ({
      required: isRequiredByTags(field),
      mustBeGiven: Boolean(field.required || field.tags?.includes("required")),
    }),
  });

  const whole: Model = {
    command: "api",
    source: `the Go module ${module.name}`,
    credit: "Descriptions are that module's text, under its licence.",
    modules: declared.modules,
    imported: imported.modules,
  };
  const model = groups ? withGroups(whole, groups) : whole;
  const warnings = remarks
    .filter(({ path }) => model.modules.some((each) => each.path === path))
    .map(({ text }) => text);
  if (!model.modules.some(({ declarations }) => kindsIn(declarations).length > 0))
    throw new GeneratorError(
      [`found no kind in ${module.name}: a kind is a message that embeds TypeMeta`, ...warnings].join("\n  "),
    );
  warnings.push(...applyLosses(model, declared.losses));
  settleContentTypes(model);
  if (module.withoutProtos.length > 0 && !groups) {
    const folders = module.withoutProtos.map((importPath) => importPath.replace(`${module.name}/`, "")).join(", ");
    warnings.push(`left out for want of a generated.proto: ${folders}. For CRDs, use "kubewire crd"`);
  }
  return { ...model, warnings };
}

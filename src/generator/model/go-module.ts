// Anyone's Go module: the API whose REST facts come from `+genclient` markers, or from a server's discovery.
import { minorOf } from "../../core/objects/names.js";
import { groupBy } from "../../core/objects/values.js";
import { GeneratorError } from "../error.js";
import type { Descriptions, PackageFacts } from "../read/facts.js";
import type { GoModule } from "../read/go-module.js";
import { goNameOf, isRequiredByTags, type DeclaredApi, type GoApi } from "./api.js";
import { declareApi } from "./declare.js";
import { declareKubernetes, type ReleaseFacts } from "./kubernetes.js";
import { applyLosses } from "./losses.js";
import { kindOf, limitContentTypes, type Served } from "./module-kinds.js";
import { kindsIn, withGroups } from "./queries.js";
import type { Model } from "./types.js";

export interface ModuleFacts extends Pick<GoModule, "name" | "withoutProtos" | "kubernetesMinor"> {
  packages: PackageFacts[];
  descriptions: Descriptions;
  /** The Kubernetes release that kubewire's own modules come from. */
  builtIn: ReleaseFacts;
}

export interface ModuleOptions {
  /** What a cluster's discovery lists. It overrides the markers. */
  served?: Served[] | undefined;
  /** Only these groups, and what they need. */
  groups?: string[] | undefined;
}

/** A warning about a type in the module with this path. */
interface Remark {
  path: string;
  text: string;
  /** `text` is then a kind that the cluster lacks. All of those share one warning. */
  isUnserved?: true;
}

function checkPackages({ name, packages }: ModuleFacts): void {
  if (packages.length === 0) {
    throw new GeneratorError(
      `${name} has no generated.proto; give its CRDs to "kubewire crd", or its OpenAPI document to this command`,
    );
  }
  for (const [protoPackage, owners] of groupBy(packages, (owner) => owner.package)) {
    if (owners.length === 1) continue;
    const importPaths = owners.map(({ importPath }) => importPath).join(" and ");
    throw new GeneratorError(
      `${importPaths} declare the same protobuf package, ${protoPackage}; name a folder that has only one of them`,
    );
  }
}

/** `<group>/<version>` for each package. One that has no group, or whose path is taken, goes under `packages/`. */
function modulePaths(packages: PackageFacts[], builtIn: DeclaredApi): Map<PackageFacts, string> {
  const taken = new Set(builtIn.modules.map(({ path }) => path));
  return new Map(
    packages.map((owner) => {
      const usual = owner.group ? `${owner.group}/${owner.version}` : undefined;
      const path = usual && !taken.has(usual) ? usual : `packages/${owner.package.replaceAll(".", "-")}`;
      taken.add(path);
      return [owner, path];
    }),
  );
}

function moduleApi(facts: ModuleFacts, imported: DeclaredApi, served: Served[] | undefined, remarks: Remark[]): GoApi {
  const { packages, descriptions, builtIn } = facts;
  const paths = modulePaths(packages, imported);
  const allPackages = [...packages, ...builtIn.packages];
  return {
    packages,
    imported,
    descriptions,
    choices: { scalarMessages: [], unionMessages: [], omittedMessages: [], neverEmptyFields: [] },
    pathOf: (owner) => paths.get(owner),
    kindOf: (message) =>
      kindOf(message, {
        packages: allPackages,
        served,
        warn: (problem) => remarks.push({ path: paths.get(message.owner)!, text: `${goNameOf(message)} ${problem}` }),
        noteUnserved: ({ apiVersion, kind }) =>
          remarks.push({ path: paths.get(message.owner)!, text: `${apiVersion} ${kind}`, isUnserved: true }),
      }),
    // An aggregated server does not enforce what tags merely imply, so `validate` insists only on what is marked.
    requirementsOf: (_, field) => ({
      required: isRequiredByTags(field),
      mustBeGiven: Boolean(field.required || field.tags?.includes("required")),
    }),
  };
}

function warningsOf(remarks: Remark[]): string[] {
  const warnings = remarks.flatMap(({ text, isUnserved }) => (isUnserved ? [] : text));
  const kinds = remarks.flatMap(({ text, isUnserved }) => (isUnserved ? text : [])).join(", ");
  if (kinds)
    warnings.push(`the cluster does not serve these kinds, so their REST facts come from their markers: ${kinds}`);
  return warnings;
}

function skippedPackagesWarning({ name, withoutProtos }: ModuleFacts): string[] {
  const folders = withoutProtos.map((importPath) => importPath.replace(`${name}/`, "")).join(", ");
  return folders
    ? [`skipped packages that have no generated.proto; for their CRDs, use "kubewire crd": ${folders}`]
    : [];
}

function releaseWarning({ name, kubernetesMinor, builtIn: { release } }: ModuleFacts): string[] {
  if (kubernetesMinor === undefined || kubernetesMinor === minorOf(release)) return [];
  return [
    `${name} is built with Kubernetes 1.${kubernetesMinor}, but the built-in types in its kinds are those of ${release}`,
  ];
}

/** What cannot be bound exactly becomes a warning. Fails only if the module has no kind, or is ambiguous. */
export function goModuleModel(facts: ModuleFacts, { served, groups }: ModuleOptions = {}): Model {
  checkPackages(facts);
  const imported = declareKubernetes(facts.builtIn);
  const remarks: Remark[] = [];
  const { modules, losses } = declareApi(moduleApi(facts, imported, served, remarks));
  const whole: Model = {
    command: "api",
    source: `the Go module ${facts.name}`,
    credit: "Descriptions are that module's text, under its licence.",
    modules,
    imported: imported.modules,
  };
  const model = groups ? withGroups(whole, groups) : whole;
  const warnings = [
    ...warningsOf(remarks.filter(({ path }) => model.modules.some((module) => module.path === path))),
    ...applyLosses(model, losses),
    ...releaseWarning(facts),
    ...(groups ? [] : skippedPackagesWarning(facts)),
  ];
  if (!model.modules.some(({ declarations }) => kindsIn(declarations).length > 0)) {
    throw new GeneratorError(
      [`found no kind in ${facts.name}; a kind is a message that embeds TypeMeta`, ...warnings].join("\n  "),
    );
  }
  model.modules.forEach(limitContentTypes);
  return { ...model, warnings };
}

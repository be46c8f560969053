// Kubernetes itself: the Go API whose REST facts come from swagger.json.
import { apiVersionOf } from "../../core/objects/names.js";
import { GeneratorError } from "../error.js";
import type { DefinitionFacts, Descriptions, PackageFacts, SwaggerFacts } from "../read/facts.js";
import { isListKind, isRequiredByTags, type DeclaredApi, type GoApi, type Message } from "./api.js";
import {
  aggregatedResources,
  anonymousKinds,
  definitionsThatMayDisagree,
  definitionsWithoutMessage,
  neverEmptyFields,
  omittedMessages,
  scalarMessages,
  unionMessages,
  unversionedKinds,
} from "./choices.js";
import { declareApi } from "./declare.js";
import { jsonFields, kindsIn, resolver } from "./queries.js";
import type { Field, KindInfo, Model, Struct } from "./types.js";

export interface ReleaseFacts {
  release: string;
  packages: PackageFacts[];
  swagger: SwaggerFacts;
  descriptions?: Descriptions;
}

const definitionName = (fullName: string): string => fullName.replace(/^k8s\.io/, "io.k8s").replaceAll("_", "-");

function unaccounted(name: string, reason: string): never {
  throw new GeneratorError(`cannot account for ${name}: ${reason}`);
}

function kindOf(message: Message, { resources, definitions }: SwaggerFacts): KindInfo | undefined {
  const { name: kind, fullName, owner } = message;
  const anonymous = anonymousKinds.test(fullName);
  if (!message.typeMeta && !anonymous) return undefined;
  const unversioned = unversionedKinds.test(fullName);
  const [group, version] = [unversioned ? "" : owner.group!, owner.version!];
  const apiVersion = apiVersionOf(group, version);
  const declared = definitions[definitionName(fullName)]?.kinds;
  if (declared && !declared.includes(`${apiVersion} ${kind}`))
    unaccounted(fullName, `swagger.json calls it ${declared}`);
  const row = [...resources, ...aggregatedResources].find(
    (each) => each.group === group && each.version === version && each.kind === kind,
  );
  return {
    facts: {
      apiVersion,
      group,
      version,
      kind,
      ...row,
      ...(unversioned && { unversioned }),
      ...(anonymous && { anonymous }),
      ...(isListKind(message) && { isList: true }),
    },
    list: row?.listKind,
    lifecycle: message.lifecycle,
  };
}

const kubernetesApi = ({ packages, swagger, descriptions }: ReleaseFacts): GoApi => ({
  packages,
  choices: { scalarMessages, unionMessages, omittedMessages, neverEmptyFields },
  descriptions,
  // Upstream's folder, such as `rbac/v1`, is shorter than the group's name.
  pathOf: ({ importPath, group }) => (group === undefined ? undefined : importPath.split("/").slice(-2).join("/")),
  kindOf: (message) => kindOf(message, swagger),
  requirementsOf(message, field) {
    const definition = swagger.definitions[definitionName(message.fullName)];
    const required = definition
      ? Boolean(definition.required?.includes(field.json ?? field.name))
      : isRequiredByTags(field);
    return { required, mustBeGiven: required || Boolean(field.tags?.includes("required")) };
  },
});

function checkProperties(name: string, struct: Struct, fields: Field[], { properties }: DefinitionFacts): void {
  const typeMeta = struct.kind && !struct.kind.facts.anonymous ? ["apiVersion", "kind"] : [];
  const ours = [...typeMeta, ...fields.map((field) => field.name)];
  const differing = [
    ...ours.filter((key) => !properties.includes(key)),
    ...properties.filter((key) => !ours.includes(key)),
  ];
  if (differing.length > 0 && !definitionsThatMayDisagree.test(name))
    unaccounted(name, `swagger.json and the protos disagree on ${differing.join(", ")}`);
}

/** Fails on any definition or resource that no message matches. */
function checkSwagger(
  { definitions, resources }: SwaggerFacts,
  { modules, declarations, messages }: DeclaredApi,
): void {
  const resolve = resolver(modules);
  const byDefinition = new Map(
    [...declarations].map(([{ fullName }, declaration]) => [definitionName(fullName), declaration]),
  );
  const messageNames = new Set([...messages.keys()].map(definitionName));
  for (const [name, definition] of Object.entries(definitions)) {
    if (!messageNames.has(name) && !definitionsWithoutMessage.test(name))
      unaccounted(name, "no message matches this definition");
    const declaration = byDefinition.get(name);
    if (declaration?.form === "struct")
      checkProperties(name, declaration, jsonFields(declaration, resolve), definition);
  }
  const kinds = new Set(
    kindsIn([...declarations.values()]).map(({ kind }) => `${kind!.facts.apiVersion} ${kind!.facts.kind}`),
  );
  for (const { group, version, kind, plural } of resources) {
    const apiVersion = apiVersionOf(group, version);
    if (!kinds.has(`${apiVersion} ${kind}`)) unaccounted(`${apiVersion} ${plural}`, "no message is its kind");
  }
}

/** Joins the protos' facts with swagger's. Fails on any message, field, definition or resource that is left over. */
export function declareKubernetes(facts: ReleaseFacts): DeclaredApi {
  const declared = declareApi(kubernetesApi(facts));
  for (const { subject, reason } of declared.losses) unaccounted(subject, `it ${reason}`);
  checkSwagger(facts.swagger, declared);
  return declared;
}

export function kubernetesModel(facts: ReleaseFacts): Model {
  const { release, descriptions } = facts;
  return {
    command: "generate",
    source: `Kubernetes ${release}`,
    release,
    credit: descriptions && "Descriptions are the Kubernetes Authors' text, under the Apache License 2.0.",
    modules: declareKubernetes(facts).modules,
  };
}

import { apiVersionOf } from "../../core/objects/names.js";
import { GeneratorError } from "../error.js";
import type {
  DefinitionFacts,
  Descriptions,
  FieldFacts,
  MessageFacts,
  PackageFacts,
  SwaggerFacts,
} from "../read/facts.js";
import { jsonFields, resolver, scalar } from "./queries.js";
import type { Declaration, Field, KindInfo, Model, Module, Reference, Scalar, Struct, Type } from "./types.js";
import * as choices from "./choices.js";

export interface ReleaseFacts {
  release: string;
  packages: PackageFacts[];
  swagger: SwaggerFacts;
  descriptions?: Descriptions;
}

interface Message extends MessageFacts {
  name: string;
  fullName: string;
  owner: PackageFacts;
}

const protoScalars: Record<string, Scalar> = {
  string: "string",
  bool: "boolean",
  int32: "int32",
  int64: "int64",
  double: "double",
  bytes: "bytes",
};

/** Their zero is `null` in JSON. JSON values include `null` already. */
const zeroIsNull: Scalar[] = ["time", "microTime", "fieldsV1"];

const nullable = (type: Type): Type => (type.form === "nullable" ? type : { form: "nullable", type });
const lookUp = <T>(table: [RegExp, T][], name: string): T | undefined =>
  table.find(([pattern]) => pattern.test(name))?.[1];
const modulePath = ({ folder }: PackageFacts): string => folder.split("/").slice(-2).join("/");
const definitionName = (fullName: string): string => fullName.replace(/^k8s\.io/, "io.k8s").replaceAll("_", "-");

function unaccounted(name: string, reason: string): never {
  throw new GeneratorError(`cannot account for ${name}: ${reason}`);
}

function scalarOf({ fullName, slice, fields }: Message): Scalar | undefined {
  if (!slice) return lookUp(choices.scalarMessages, fullName);
  return fields.length === 1 && fields[0]!.type === "string"
    ? "stringList"
    : unaccounted(fullName, "a slice, but not of strings");
}

const isListKind = ({ name, typeMeta, fields }: Message): boolean =>
  Boolean(typeMeta) && name.endsWith("List") && fields.some((field) => field.json === "items");

const declareEnumeration = ([name, { values, closed = false }]: [
  string,
  { values: string[]; closed?: boolean },
]): Declaration => ({
  form: "alias",
  name,
  type: { form: "union", members: values.map((value) => ({ form: "literal", value })) },
  enumeration: { closed },
});

/** Joins the protos' facts with swagger's. Fails on any message, field, definition or resource that is left over. */
export function kubernetesModel({ release, packages, swagger, descriptions }: ReleaseFacts): Model {
  const messages = new Map<string, Message>();
  for (const owner of packages) {
    for (const [name, facts] of Object.entries(owner.messages)) {
      const fullName = `${owner.package}.${name}`;
      if (!choices.omittedMessages.test(fullName)) messages.set(fullName, { ...facts, name, fullName, owner });
    }
  }
  const groups = packages.filter((owner) => owner.group !== undefined);
  const enumerations = new Map(
    groups.flatMap((owner) =>
      Object.keys(owner.enumerations).map((name): [string, Reference] => [
        `${owner.package}.${name}`,
        { form: "reference", module: modulePath(owner), name },
      ]),
    ),
  );
  const unusedResources = new Set(swagger.resources);
  const definitionOf = (message: Message): DefinitionFacts | undefined =>
    swagger.definitions[definitionName(message.fullName)];

  function valueType(place: string, typeName: string): Type {
    if (Object.hasOwn(protoScalars, typeName)) return scalar(protoScalars[typeName]!);
    const message = messages.get(typeName) ?? unaccounted(place, `its type ${typeName} has no binding`);
    const custom = scalarOf(message);
    if (custom) return zeroIsNull.includes(custom) ? nullable(scalar(custom)) : scalar(custom);
    const reference: Type = { form: "reference", module: modulePath(message.owner), name: message.name };
    return lookUp(choices.unionMessages, typeName) === "OneOrList" ? nullable(reference) : reference;
  }

  function buildField(message: Message, facts: FieldFacts): Field {
    const place = `${message.fullName}.${facts.name}`;
    const target = messages.get(facts.type);
    const { enumeration, default: fallback, listType, listMapKeys, featureGates, tags, deprecated } = facts;
    const known = facts.type === "string" && enumerations.get(enumeration ?? "");
    const value: Type = known ? { form: "scalar", scalar: "string", enumeration: known } : valueType(place, facts.type);
    const name = facts.inline ? facts.name : (facts.json ?? unaccounted(place, "Go has no JSON field with its number"));
    if (facts.pointer && (facts.label || facts.inline))
      unaccounted(place, "a pointer to a collection or an inlined struct");
    if (facts.label === "map" && !target && facts.type !== "string" && facts.type !== "bytes")
      unaccounted(place, "a map of numbers");
    if (facts.label && facts.type === "double") unaccounted(place, "a collection of doubles");

    const pointer = !facts.label && Boolean(facts.pointer || facts.type === "bytes" || target?.slice);
    const canBeNil = pointer || Boolean(facts.label);
    const isStruct = !canBeNil && target !== undefined;
    const isTime = isStruct && value.form === "nullable";
    if (facts.omitzero && isStruct && !isTime) unaccounted(place, "omitzero on a struct");
    // `omitempty` never hides a struct.
    const omitted = Boolean(facts.omitzero || (facts.omitempty && !isStruct));
    const isItems = isListKind(message) && name === "items";
    const showsNull =
      canBeNil && !omitted && !isItems && !choices.neverEmptyFields.some((pattern) => pattern.test(place));
    const type: Type =
      facts.label === "repeated" ? { form: "list", item: value } : facts.label ? { form: "map", value } : value;
    const definition = definitionOf(message);
    const mustBeGiven = definition ? Boolean(definition.required?.includes(name)) : !facts.omitempty && !facts.optional;
    return {
      name,
      type: showsNull ? nullable(type) : type,
      // What the server may leave out is optional, whatever swagger says.
      required: isItems || (mustBeGiven && !omitted),
      mustBeGiven: mustBeGiven || Boolean(tags?.includes("required")),
      description: descriptions?.get(place),
      default: fallback,
      listType,
      listMapKeys,
      featureGates,
      tags,
      deprecated,
      wire: {
        number: facts.number,
        pointer,
        whenZero: isItems ? "empty-list" : omitted ? "omit" : "show",
        inline: Boolean(facts.inline),
      },
    };
  }

  function kindInfo(message: Message): KindInfo | undefined {
    const { name: kind, fullName, owner } = message;
    const anonymous = choices.anonymousKinds.test(fullName);
    if (!message.typeMeta && !anonymous) return undefined;
    const unversioned = choices.unversionedKinds.test(fullName);
    const group = unversioned ? "" : owner.group!;
    const version = owner.folder.split("/").at(-1)!;
    const apiVersion = apiVersionOf(group, version);
    const declared = definitionOf(message)?.kinds;
    if (declared && !declared.includes(`${apiVersion} ${kind}`))
      unaccounted(fullName, `swagger.json calls it ${declared}`);
    const row = [...swagger.resources, ...choices.aggregatedResources].find(
      (each) => each.group === group && each.version === version && each.kind === kind,
    );
    if (row) unusedResources.delete(row);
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

  function declare(message: Message): Declaration {
    const { name, fullName, fields } = message;
    const description = descriptions?.get(fullName);
    const custom = scalarOf(message);
    if (custom) return { form: "alias", name, description, type: scalar(custom) };
    const union = lookUp(choices.unionMessages, fullName);
    if (union) {
      const [first, second] = fields.map((field) => valueType(fullName, field.type)) as [Type, Type];
      const isList = union === "OneOrList";
      const type: Type = { form: "union", members: [first, isList ? { form: "list", item: second } : second] };
      return {
        form: "alias",
        name,
        description,
        type,
        codec: { name: union, members: isList ? [first, second] : [second] },
      };
    }
    if (message.customJson) unaccounted(fullName, "it has its own JSON form");
    if (message.jsonOnly) unaccounted(fullName, `protobuf lacks its fields ${message.jsonOnly}`);
    if (message.owner.group === undefined) unaccounted(fullName, "its package has no API group");
    return {
      form: "struct",
      name,
      description,
      deprecated: message.deprecated,
      protobuf: true,
      fields: fields.map((field) => buildField(message, field)),
      kind: kindInfo(message),
    };
  }

  const declarations = new Map([...messages.values()].map((message) => [message, declare(message)]));
  const modules = groups
    .map((owner): Module => ({
      path: modulePath(owner),
      declarations: [
        ...[...declarations].filter(([message]) => message.owner === owner).map(([, declaration]) => declaration),
        ...Object.entries(owner.enumerations).map(declareEnumeration),
      ],
    }))
    .sort((a, b) => (a.path < b.path ? -1 : 1));

  const resolve = resolver(modules);
  const byDefinition = new Map(
    [...declarations].map(([message, declaration]) => [definitionName(message.fullName), declaration]),
  );
  for (const [name, definition] of Object.entries(swagger.definitions)) {
    const declaration = byDefinition.get(name);
    if (!declaration && !choices.definitionsWithoutMessage.test(name))
      unaccounted(name, "no message matches this definition");
    if (declaration?.form === "struct")
      checkProperties(name, declaration, jsonFields(declaration, resolve), definition);
  }
  for (const { group, version, plural } of unusedResources)
    unaccounted(`${apiVersionOf(group, version)} ${plural}`, "no message is its kind");

  return {
    command: "generate",
    source: `Kubernetes ${release}`,
    release,
    credit: descriptions && "Descriptions are the Kubernetes Authors' text, under the Apache License 2.0.",
    modules,
  };
}

function checkProperties(name: string, struct: Struct, fields: Field[], { properties }: DefinitionFacts): void {
  const typeMeta = struct.kind && !struct.kind.facts.anonymous ? ["apiVersion", "kind"] : [];
  const ours = [...typeMeta, ...fields.map((field) => field.name)];
  const differing = [
    ...ours.filter((key) => !properties.includes(key)),
    ...properties.filter((key) => !ours.includes(key)),
  ];
  if (differing.length > 0 && !choices.definitionsThatMayDisagree.test(name))
    unaccounted(name, `swagger.json and the protos disagree on ${differing.join(", ")}`);
}

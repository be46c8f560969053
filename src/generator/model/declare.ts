// From an API's messages to the model's declarations.
import type { EnumerationFacts, FieldFacts, Obstacle } from "../read/facts.js";
import {
  fieldsInJson,
  goNameOf,
  lookUp,
  type Bindings,
  type DeclaredApi,
  type GoApi,
  type Loss,
  type Message,
} from "./api.js";
import { buildField, collectionOf, elementType, nullable, protobufObstacleIn, scalarIn } from "./fields.js";
import { flatten } from "./inlining.js";
import { scalar } from "./queries.js";
import type { Alias, Declaration, Field, Module, Scalar, Struct, Type } from "./types.js";

/** Records an obstacle in the message that is being declared. */
type Report = (obstacle: Obstacle, isInexact?: boolean) => void;

/** Their zero is `null` in JSON. JSON values include `null` already. */
const zeroIsNull: Scalar[] = ["time", "microTime", "fieldsV1"];

/** What the runtime's codecs for wrapped lists and maps can hold, besides structs. */
const wrappableScalars: Scalar[] = ["string", "quantity", "intOrString", "duration", "stringList"];

/** The runtime type that stands for a message, if there is one. */
function scalarOf(message: Message, { choices }: GoApi): Scalar | undefined {
  const { fullName, wrapper, fields, customJson, customProtobuf, jsonOnly } = message;
  const isPlainWrapper = wrapper && !customJson && !customProtobuf && !jsonOnly && fields.length === 1;
  const isStringList = isPlainWrapper && fields[0]!.label === "repeated" && fields[0]!.type === "string";
  return isStringList ? "stringList" : lookUp(choices.scalarMessages, fullName);
}

/** The type of a field that holds the message. */
function typeOf(message: Message, api: GoApi): Type | undefined {
  const custom = scalarOf(message, api);
  if (custom) return zeroIsNull.includes(custom) ? nullable(scalar(custom)) : scalar(custom);
  const module = api.pathOf(message.owner);
  if (module === undefined) return undefined;
  const reference: Type = { form: "reference", module, name: message.name };
  return lookUp(api.choices.unionMessages, message.fullName) === "OneOrList" ? nullable(reference) : reference;
}

function bindingsOf(messages: Message[], api: GoApi): Bindings {
  const bindings = { messages: new Map(api.imported?.messages), enumerations: new Map(api.imported?.enumerations) };
  for (const message of messages) {
    const type = typeOf(message, api);
    if (type) bindings.messages.set(message.fullName, { message, type });
  }
  for (const owner of api.packages) {
    const module = api.pathOf(owner);
    if (module === undefined) continue;
    for (const name of Object.keys(owner.enumerations))
      bindings.enumerations.set(`${owner.package}.${name}`, { form: "reference", module, name });
  }
  return bindings;
}

function reportFields(message: Message, bindings: Bindings, report: Report): void {
  const { fields, jsonOnly = [], customProtobuf } = message;
  const subjectOf = ({ name }: FieldFacts): string => `${goNameOf(message)}.${name}`;
  if (customProtobuf) report({ reason: customProtobuf });
  for (const facts of jsonOnly) report({ subject: subjectOf(facts), ...facts.obstacle }, !elementType(facts, bindings));
  for (const facts of fields.filter(({ number }) => !jsonOnly.some((other) => other.number === number))) {
    const isInJson = facts.json !== undefined || facts.inline;
    const reason = isInJson ? protobufObstacleIn(facts, bindings) : "is in generated.proto, but not in Go's JSON";
    if (reason) report({ subject: subjectOf(facts), reason }, isInJson && !elementType(facts, bindings));
  }
}

function declareUnion(
  { fields }: Message,
  name: "OneOrList" | "BooleanOr",
  bindings: Bindings,
): Pick<Alias, "type" | "codec"> {
  const [first, second] = fields.map((facts) => elementType(facts, bindings)) as [Type, Type];
  const isList = name === "OneOrList";
  return {
    type: { form: "union", members: [first, isList ? { form: "list", item: second } : second] },
    codec: { name, members: isList ? [first, second] : [second] },
  };
}

function declareWrapper(message: Message, bindings: Bindings, report: Report): Pick<Alias, "type" | "codec"> {
  reportFields(message, bindings, report);
  const [items] = fieldsInJson(message) as [FieldFacts];
  const element = elementType(items, bindings) ?? scalar("json");
  const itsScalar = scalarIn(items, bindings);
  if (!message.jsonOnly && (items.number !== 1 || (itsScalar && !wrappableScalars.includes(itsScalar))))
    report({ reason: "is a nullable collection of something other than strings or structs" });
  return {
    type: collectionOf(items, element),
    codec: { name: items.label === "map" ? "WrappedMap" : "WrappedList", members: [element] },
  };
}

function declareFields(
  message: Message,
  api: GoApi,
  bindings: Bindings,
  report: Report,
): Pick<Struct, "fields" | "rest"> {
  reportFields(message, bindings, report);
  const { fields, isOpen, obstacle } = flatten(message, bindings);
  if (!obstacle) return { fields: fieldsInJson(message).map((facts) => buildField(message, facts, api, bindings)) };
  report({ reason: obstacle }, isOpen);
  const flat = fields.map(({ message: holder, facts, isBehindPointer }): Field => {
    const field = buildField(holder, facts, api, bindings);
    return isBehindPointer ? { ...field, required: false, mustBeGiven: false } : field;
  });
  return { fields: flat, ...(isOpen && { rest: scalar("json") }) };
}

function declareMessage(message: Message, api: GoApi, bindings: Bindings, report: Report): Declaration {
  const named = { name: message.name, description: api.descriptions?.get(message.fullName) };
  const custom = scalarOf(message, api);
  if (custom) return { form: "alias", ...named, type: scalar(custom) };
  const union = lookUp(api.choices.unionMessages, message.fullName);
  if (union) return { form: "alias", ...named, ...declareUnion(message, union, bindings) };

  const kind = api.kindOf(message);
  const struct = { form: "struct", ...named, deprecated: message.deprecated, protobuf: true, kind } as const;
  const opaque = message.customJson ? "has its own JSON form" : message.opaque;
  if (opaque) {
    report({ reason: opaque }, true);
    if (!kind) return { form: "alias", ...named, type: scalar("json") };
    // Whatever else a kind writes, the server and the client need its metadata and a list's items.
    const known = fieldsInJson(message).filter(
      ({ json }) => json === "metadata" || (kind.facts.isList && json === "items"),
    );
    return { ...struct, fields: known.map((facts) => buildField(message, facts, api, bindings)), rest: scalar("json") };
  }
  if (message.wrapper) return { form: "alias", ...named, ...declareWrapper(message, bindings, report) };
  return { ...struct, ...declareFields(message, api, bindings, report) };
}

const declareEnumeration = (name: string, { values, closed }: EnumerationFacts): Declaration => ({
  form: "alias",
  name,
  type: { form: "union", members: values.map((value) => ({ form: "literal", value })) },
  enumeration: { closed: closed ?? false },
});

/** Declares every message of an API. What cannot be bound exactly is listed in `losses`, for the caller to judge. */
export function declareApi(api: GoApi): DeclaredApi {
  const messages = api.packages
    .flatMap((owner) =>
      Object.entries(owner.messages).map(([name, facts]): Message => ({
        ...facts,
        name,
        fullName: `${owner.package}.${name}`,
        owner,
      })),
    )
    .filter(({ fullName }) => !api.choices.omittedMessages.some((pattern) => pattern.test(fullName)));
  const bindings = bindingsOf(messages, api);
  const declarations = new Map<Message, Declaration>();
  const losses: Loss[] = [];
  for (const message of messages.filter(({ owner }) => api.pathOf(owner) !== undefined)) {
    const found: Omit<Loss, "declaration">[] = [];
    const report: Report = (obstacle, isInexact = false) =>
      void found.push({ subject: goNameOf(message), ...obstacle, isInexact });
    const declaration = declareMessage(message, api, bindings, report);
    declarations.set(message, declaration);
    losses.push(...found.map((loss) => ({ ...loss, declaration })));
  }
  const modules = api.packages.flatMap((owner): Module[] => {
    const path = api.pathOf(owner);
    const own = [...declarations].flatMap(([message, declaration]) => (message.owner === owner ? declaration : []));
    const enumerations = Object.entries(owner.enumerations).map(([name, facts]) => declareEnumeration(name, facts));
    return path === undefined ? [] : [{ path, declarations: [...own, ...enumerations] }];
  });
  return { ...bindings, modules: modules.sort((a, b) => (a.path < b.path ? -1 : 1)), declarations, losses };
}

// A Go field's type in JSON, and what keeps it from having a protobuf codec.
import type { FieldFacts } from "../read/facts.js";
import { isListKind, type Bindings, type GoApi, type Message } from "./api.js";
import { scalar, withoutNull } from "./queries.js";
import type { Field, Scalar, Type } from "./types.js";

const protoScalars = new Map<string, Scalar>([
  ...(["string", "int32", "int64", "uint32", "uint64", "double", "bytes"] as const).map(
    (name) => [name, name] as const,
  ),
  ["bool", "boolean"],
  ["float", "double"],
]);

export const nullable = (type: Type): Type => (type.form === "nullable" ? type : { form: "nullable", type });

/** The type of a field, or of each of its elements. Undefined if it has no binding. */
export function elementType({ type, enumeration }: FieldFacts, { messages, enumerations }: Bindings): Type | undefined {
  const known = type === "string" && enumerations.get(enumeration ?? "");
  if (known) return { form: "scalar", scalar: "string", enumeration: known };
  return protoScalars.has(type) ? scalar(protoScalars.get(type)!) : messages.get(type)?.type;
}

export const collectionOf = ({ label, pointerValues }: FieldFacts, element: Type): Type =>
  label === "repeated"
    ? { form: "list", item: element }
    : label
      ? { form: "map", value: pointerValues ? nullable(element) : element }
      : element;

/** The scalar that a field, or each of its elements, is. */
export function scalarIn(facts: FieldFacts, bindings: Bindings): Scalar | undefined {
  const type = withoutNull(elementType(facts, bindings) ?? scalar("json"));
  return type.form === "scalar" ? type.scalar : undefined;
}

/** A decoder's shape has a letter for every number up to the highest. */
const maxFieldNumber = 10_000;

/** Why our codecs cannot read or write a field as Go does, if they cannot. */
export function protobufObstacleIn(facts: FieldFacts, bindings: Bindings): string | undefined {
  const { number, json = "", type, label, pointer, pointerValues, omitzero } = facts;
  const target = bindings.messages.get(type)?.message;
  const itsScalar = scalarIn(facts, bindings);
  if (!elementType(facts, bindings)) return `has the type ${type}, which has no binding`;
  if (type === "float") return "is a float32";
  if (label && type === "double") return "is a collection of floating-point numbers";
  if (pointer && (label || type === "bytes" || target?.wrapper)) return "is a pointer to a collection";
  // go-to-protobuf cannot write a working marshaller for such a map.
  if (pointerValues) return "is a map of pointers";
  if (itsScalar === "fieldsV1" && !(json === "fieldsV1" && pointer && facts.omitempty))
    return "is a FieldsV1 outside managedFields";
  if (omitzero && target?.customZero && !itsScalar) return "is left out of JSON by its type's own IsZero";
  if (number > maxFieldNumber) return `has a field number above ${maxFieldNumber}`;
  // The codecs keep their own data under keys that start with `$`, and take an inherited property for a value.
  if (/^\$(unknown|raw|exact)/.test(json) || json in Object.prototype)
    return `has the JSON name ${json}, which the codecs cannot use`;
  return undefined;
}

export function buildField(message: Message, facts: FieldFacts, api: GoApi, bindings: Bindings): Field {
  const place = `${message.fullName}.${facts.name}`;
  const target = bindings.messages.get(facts.type)?.message;
  const { default: fallback, listType, listMapKeys, featureGates, tags, deprecated } = facts;
  const name = facts.json ?? facts.name;
  const type = collectionOf(facts, elementType(facts, bindings) ?? scalar("json"));

  const pointer = !facts.label && Boolean(facts.pointer || facts.type === "bytes" || target?.wrapper);
  const canBeNil = pointer || Boolean(facts.label);
  const isStruct = !canBeNil && target !== undefined;
  // `omitempty` never hides a struct.
  const omitted = Boolean(facts.omitzero || (facts.omitempty && !isStruct));
  const isItems = isListKind(message) && name === "items";
  const isNeverEmpty = isItems || api.choices.neverEmptyFields.some((pattern) => pattern.test(place));
  const showsNull = canBeNil && !omitted && !isNeverEmpty && !facts.inline;
  const { required, mustBeGiven } = api.requirementsOf(message, facts);
  return {
    name,
    type: showsNull ? nullable(type) : type,
    // What the server may leave out is optional, whatever else is said of it.
    required: isItems || (required && !omitted),
    mustBeGiven,
    description: api.descriptions?.get(place),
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
      ...(pointer && facts.omitzero && !facts.omitempty && { showsEmpty: true }),
    },
  };
}

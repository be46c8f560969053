import type { Place } from "../core/input/place.js";
import type { Schema } from "./schema.js";

// The API server takes only structural schemas: those whose shape is clear without reading the logical keywords.
// Mirrors `ValidateStructural` in apiextensions-apiserver's pkg/apiserver/schema/validation.go.

function refuse(place: Place, reason: string): never {
  place.fail(`the schema is not structural: ${reason}`);
}

const shapeKeywords = /^(type|description|default|nullable|additionalProperties|x-kubernetes-.*)$/;

export const isIntOrStringChoice = (anyOf: Schema[] | undefined): boolean =>
  anyOf !== undefined && JSON.stringify(anyOf) === '[{"type":"integer"},{"type":"string"}]';

/** `shape` is the schema outside the logical keywords; the server compares the two only from the root down. */
function checkBranch(branch: Schema, place: Place, shape: Schema | undefined, allowsChoice = false): void {
  const keyword = Object.keys(branch).find((each) => shapeKeywords.test(each));
  if (keyword) refuse(place.at(keyword), `${keyword} cannot be used inside allOf, anyOf, oneOf or not`);
  const checkChild = (child: Schema, at: Place, childShape: Schema | undefined): void => {
    if (shape && !childShape) refuse(at, "it must also be specified outside allOf, anyOf, oneOf and not");
    checkBranch(child, at, childShape);
  };
  if (branch.items) checkChild(branch.items, place.at("items"), shape?.items);
  for (const [key, child] of Object.entries(branch.properties ?? {})) {
    const at = place.at("properties").at(key);
    if (key === "metadata") refuse(at, "metadata cannot be used inside allOf, anyOf, oneOf or not");
    checkChild(child, at, shape?.properties?.[key]);
  }
  checkLogic(branch, place, shape, allowsChoice, false);
}

function checkLogic(
  schema: Schema,
  place: Place,
  shape: Schema | undefined,
  allowsChoice: boolean,
  isOutermost: boolean,
): void {
  for (const keyword of ["allOf", "anyOf", "oneOf"] as const) {
    if (keyword === "anyOf" && allowsChoice && isIntOrStringChoice(schema.anyOf)) continue;
    schema[keyword]?.forEach((branch, index) =>
      checkBranch(branch, place.at(keyword).at(index), shape, isOutermost && keyword === "allOf" && index === 0),
    );
  }
  if (schema.not) checkBranch(schema.not, place.at("not"), shape);
}

function checkResource({ type, properties, additionalProperties }: Schema, place: Place): void {
  if (type !== "object") refuse(place.at("type"), "a resource must have type: object");
  if (additionalProperties !== undefined) refuse(place.at("additionalProperties"), "a resource cannot be a map");
  for (const [key, expected] of Object.entries({ apiVersion: "string", kind: "string", metadata: "object" })) {
    if (properties?.[key] && properties[key].type !== expected) {
      refuse(place.at("properties").at(key), `a resource's ${key} must have type: ${expected}`);
    }
  }
}

/** Why the server would refuse a list's `set` or `map` for its items, if it would. */
export function listTypeFault({
  items = {},
  "x-kubernetes-list-type": listType = "atomic",
  "x-kubernetes-list-map-keys": keys = [],
}: Schema): string | undefined {
  if (listType === "atomic") return undefined;
  if (items.nullable) return "the items of a set or a keyed list cannot be nullable";
  if (listType === "set") {
    const isAtomic =
      items.type === "object"
        ? items["x-kubernetes-map-type"] === "atomic"
        : (items["x-kubernetes-list-type"] ?? "atomic") === "atomic";
    return isAtomic ? undefined : "the items of a set must be scalars or atomic";
  }
  const isKey = ({ type, nullable, default: fallback }: Schema, key: string): boolean =>
    type !== "object" &&
    type !== "array" &&
    !nullable &&
    (fallback !== undefined || items.required?.includes(key) === true);
  const bad = keys.find((key) => !items.properties?.[key] || !isKey(items.properties[key], key));
  return bad === undefined
    ? undefined
    : `the list key ${bad} must be a scalar field of the items that is required or has a default`;
}

function checkList(schema: Schema, place: Place): void {
  const { type, items, "x-kubernetes-list-type": listType, "x-kubernetes-list-map-keys": keys } = schema;
  if (type === "array" && !items) refuse(place, "an array must have items");
  if (listType && type !== "array") place.at("x-kubernetes-list-type").fail("needs type: array");
  if ((listType === "map") !== (keys !== undefined)) {
    place.fail("x-kubernetes-list-type: map and x-kubernetes-list-map-keys need each other");
  }
  if (keys?.some((key) => !Object.hasOwn(items?.properties ?? {}, key))) {
    place.at("x-kubernetes-list-map-keys").fail("must name properties of the items");
  }
}

function checkNode(schema: Schema, place: Place, isRoot = false): void {
  const { type, items, properties, additionalProperties } = schema;
  const isIntOrString = schema["x-kubernetes-int-or-string"];
  const keepsUnknown = schema["x-kubernetes-preserve-unknown-fields"];
  if (!type && !isIntOrString && !keepsUnknown) {
    refuse(place, "it needs a type, x-kubernetes-int-or-string or x-kubernetes-preserve-unknown-fields");
  }
  if (isIntOrString && keepsUnknown) refuse(place, "an int-or-string cannot preserve unknown fields");
  if (properties && additionalProperties !== undefined && additionalProperties !== true) {
    refuse(place.at("additionalProperties"), "it cannot have both properties and additionalProperties");
  }
  if (schema["x-kubernetes-embedded-resource"]) {
    checkResource(schema, place);
    if (!properties && !keepsUnknown)
      refuse(place, "an embedded resource needs properties or x-kubernetes-preserve-unknown-fields");
  }
  checkList(schema, place);
  checkLogic(schema, place, isRoot ? schema : undefined, true, true);
  if (items) checkNode(items, place.at("items"));
  if (typeof additionalProperties === "object") checkNode(additionalProperties, place.at("additionalProperties"));
  for (const key in properties) checkNode(properties[key]!, place.at("properties").at(key));
}

/** Fails at the first place for which the server would refuse a version's schema as not structural. */
export function checkStructural(root: Schema, place: Place): void {
  checkNode(root, place, true);
  checkResource({ type: "object", ...root }, place);
  const { type: _type, default: _default, properties = {}, ...others } = root.properties?.["metadata"] ?? {};
  if (Object.keys(others).length > 0 || Object.keys(properties).some((key) => !/^(name|generateName)$/.test(key))) {
    refuse(place.at("properties").at("metadata"), "metadata can specify only name and generateName");
  }
}

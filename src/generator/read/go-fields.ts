// What encoding/json makes of a Go field. Mirrors `typeFields` in Go's encoding/json/encode.go.
import type { FieldFacts, Obstacle } from "./facts.js";
import { goName, goNameOf, maxDefinitionDepth, withoutPointer, type GoPackages } from "./go-packages.js";
import { tagParts, type GoField, type GoName, type GoType } from "./go.js";
import { fieldMarkers, flag } from "./markers.js";

/** The protobuf scalar that holds each of Go's. */
const goScalars = new Map(
  Object.entries({
    string: ["string"],
    bool: ["bool"],
    int32: ["int32", "rune", "int16", "int8"],
    int64: ["int64", "int"],
    uint32: ["uint32", "uint16"],
    uint64: ["uint64", "uint", "uintptr"],
    double: ["float64"],
    float: ["float32"],
    byte: ["byte", "uint8"],
  }).flatMap(([scalar, names]) => names.map((name) => [name, scalar])),
);

/** In these packages only messages write their own JSON, so the .proto tells the truth about any other type. */
const plainPackages = /^k8s\.io\/(api|apimachinery|apiextensions-apiserver|kube-aggregator|metrics)\//;

/** A type that is no pointer, slice or map. */
interface Leaf {
  form: "leaf";
  /** A protobuf scalar or a message's full name. Absent if there is an obstacle, or if only the .proto can tell. */
  type?: string | undefined;
  enumeration?: string | undefined;
  obstacle?: Obstacle | undefined;
}

type Composite = Extract<GoType, { element: GoType }>;

/** A field as Go declares it. It has no `type` where its `Leaf` has none. */
export type GoFieldFacts = Omit<FieldFacts, "number" | "name" | "type"> & Pick<Leaf, "type" | "obstacle">;

const unknownLeaf = (reason: string, subject?: GoName): Leaf => ({
  form: "leaf",
  obstacle: { ...(subject && { subject: goNameOf(subject) }), reason },
});

function undeclaredLeaf(type: GoName): Leaf {
  const scalar = goNameOf(type) === "time.Duration" ? "int64" : goScalars.get(type.name);
  if (scalar) return { form: "leaf", type: scalar };
  if (type.name === "any") return unknownLeaf("can hold any value");
  return plainPackages.test(type.importPath)
    ? { form: "leaf" }
    : unknownLeaf("is declared outside the module and its vendor folder", type);
}

/** Follows a type's name as far as JSON does. */
function resolve(type: GoType, packages: GoPackages, depth = 0): Leaf | Composite {
  if (type.form === "struct" || type.form === "other" || depth > maxDefinitionDepth)
    return unknownLeaf("has a type that protobuf lacks");
  if (type.form !== "name") return type;
  const message = packages.messageName(type);
  if (message) return { form: "leaf", type: message };
  const enumeration = packages.enumerationName(type);
  if (enumeration) return { form: "leaf", type: "string", enumeration };
  const declaration = packages.declarationOf(type);
  if (!declaration) return undeclaredLeaf(type);
  if (!declaration.isAlias) {
    if (packages.hasOwnJson(type)) return unknownLeaf("has its own JSON form", type);
    if (isStruct(type, packages)) return unknownLeaf("has no protobuf message", type);
  }
  return resolve(declaration.type, packages, depth + 1);
}

function isStruct(type: GoType, packages: GoPackages): boolean {
  const underlying = packages.underlying(type);
  if (underlying.form !== "name") return underlying.form === "struct";
  const imported = packages.importedMessage(underlying);
  // A type that we cannot see may be a struct.
  return imported ? !imported.wrapper : Boolean(undeclaredLeaf(underlying).obstacle);
}

function shapeOf(fieldType: GoType, packages: GoPackages): GoFieldFacts {
  function step(type: GoType): Leaf | Composite {
    const resolved = resolve(type, packages);
    const isBytes = resolved.form === "slice" && (resolve(resolved.element, packages) as Leaf).type === "byte";
    return isBytes ? { form: "leaf", type: "bytes" } : resolved;
  }
  const outer = step(fieldType);
  const held = outer.form === "pointer" ? step(outer.element) : outer;
  const element = held.form === "slice" || held.form === "map" ? step(held.element) : held;
  const innermost = element !== held && element.form === "pointer" ? step(element.element) : element;
  const { type, enumeration, obstacle } =
    innermost.form === "leaf" ? innermost : unknownLeaf("has a type that protobuf lacks");
  return {
    type: type === "byte" ? "uint32" : type,
    ...(held.form === "slice" ? { label: "repeated" } : held.form === "map" && { label: "map" }),
    ...flag("pointer", outer.form === "pointer"),
    ...flag("pointerValues", held.form === "map" && element.form === "pointer"),
    ...(enumeration && { enumeration }),
    ...(obstacle && { obstacle }),
  };
}

/** Mirrors `isValidTag`. Go ignores any other name. */
const isValidName = (name: string): boolean => /^[\p{L}\p{Nd}!#$%&()*+\-./:;<=>?@[\]^_{|}~ ]+$/u.test(name);

/** Empty for a struct whose fields JSON shows in the parent, and undefined for a field that JSON skips. */
function jsonNameOf(field: GoField, packages: GoPackages): string | undefined {
  const parts = tagParts(field.tag, "json") ?? [""];
  const canInline = field.embedded && isStruct(withoutPointer(field.type), packages);
  if (parts.join() === "-" || !(canInline || /^\p{Lu}/u.test(field.name))) return undefined;
  return isValidName(parts[0]!) ? parts[0] : canInline ? "" : field.name;
}

/** Whether a field brings `apiVersion` and `kind` into its struct's JSON. */
export const isTypeMeta = ({ embedded, type, tag }: GoField): boolean =>
  embedded &&
  type.form === "name" &&
  type.name === "TypeMeta" &&
  plainPackages.test(type.importPath) &&
  !tagParts(tag, "json")?.[0];

/** Undefined for a field that JSON skips. `importPath` is that of the field's package. */
export function goFieldFacts(field: GoField, importPath: string, packages: GoPackages): GoFieldFacts | undefined {
  const json = jsonNameOf(field, packages);
  if (json === undefined) return undefined;
  const options = tagParts(field.tag, "json")?.slice(1) ?? [];
  const { pointer, enumeration, ...shape } = shapeOf(field.type, packages);
  const isQuoted =
    options.includes("string") && !shape.label && !shape.obstacle && !/\.|^bytes$/.test(shape.type ?? "");
  return {
    ...shape,
    ...(json ? { json } : { inline: true }),
    ...flag("pointer", pointer),
    ...flag("omitempty", options.includes("omitempty")),
    ...flag("omitzero", options.includes("omitzero")),
    ...(isQuoted
      ? { type: "string", obstacle: { reason: 'has the JSON option "string"' } }
      : enumeration && { enumeration }),
    ...fieldMarkers(field.comments, (name) => packages.textOf(goName(importPath, name))),
  };
}

// Where a Go server sends null, which its document does not say. Go writes null for a nil pointer, slice or map, unless
// the field has `omitempty`. The one clue is that the document lists the zero of a plain value as its default.
import { isRecord, type JsonValue } from "kubewire/runtime";
import type { LinkedSchema } from "../../definitions/schema.js";
import type { OpenApiDocument } from "./document.js";
import { builtInScalarOf, isBuiltInName, typeNameOf } from "./names.js";

const isZero = (value: JsonValue | undefined): boolean =>
  value === "" || value === 0 || value === false || (isRecord(value) && Object.keys(value).length === 0);

/** Go's zero time is null, whatever the field's tags. */
const isTime = ({ $ref }: LinkedSchema): boolean => $ref !== undefined && /^(Micro)?Time$/.test(typeNameOf($ref));

/** A list's item or a map's value, without Go's zero as its default. */
export function goElement(schema: LinkedSchema): LinkedSchema {
  const { default: fallback, ...rest } = schema;
  return { ...(isZero(fallback) ? rest : schema), ...(isTime(schema) && { nullable: true }) };
}

/** Judges the fields of one document's structs. */
export class GoFields {
  readonly #document: OpenApiDocument;
  /** Whether the document lists zeros at all. A server's OpenAPI 2 does not. */
  readonly #listsZeros = { ofScalars: false, ofStructs: false };

  constructor(document: OpenApiDocument) {
    this.#document = document;
    for (const name of document.definitionNames) {
      for (const field of Object.values(document.placeOf(name).at("properties").fields())) {
        const fallback = isRecord(field) ? (field["default"] as JsonValue) : undefined;
        if (isZero(fallback)) this.#listsZeros[isRecord(fallback) ? "ofStructs" : "ofScalars"] = true;
      }
    }
  }

  /** A struct's field, without Go's zero as its default, and `nullable` wherever it can be null. */
  convert(key: string, schema: LinkedSchema, isRequired: boolean, isInKind: boolean): LinkedSchema {
    const field = goElement(schema);
    if (schema.default === "" && schema.enum) field.enum = [...new Set([...schema.enum, ""])];
    // With a default, either the server fills the field in, or it is a plain value.
    if (schema.default !== undefined || (isInKind && /^(apiVersion|kind|metadata)$/.test(key))) return field;
    // The conventions make these two plain structs, so only a sign of a pointer counts.
    const isConventional = isInKind && /^(spec|status)$/.test(key);
    const mayBeNil = isRequired || isConventional ? this.#isNilable(schema) : true;
    return mayBeNil ? { ...field, nullable: true } : field;
  }

  /** Whether a field that has no default is known to be a slice, a map or a pointer, or may well be one. */
  #isNilable({ $ref, type, format, properties }: LinkedSchema): boolean {
    if ($ref === undefined) {
      if (type === "array" || format === "byte" || (type === "object" && !properties)) return true;
      return type !== "object" && this.#listsZeros.ofScalars;
    }
    // Quantity and IntOrString have no listed zero either way.
    if (builtInScalarOf($ref)) return false;
    const target = this.#document.schemaOf($ref);
    if (target.type?.[0] === "array" || target.additionalProperties) return true;
    const isStruct = target.type?.[0] === "object" || isBuiltInName($ref);
    return isStruct ? this.#listsZeros.ofStructs : this.#listsZeros.ofScalars;
  }
}

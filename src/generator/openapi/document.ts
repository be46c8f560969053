// An OpenAPI 2 or 3 document, and the schemas in it as they are written.
import { placeOf, type Manifest } from "../../core/input/manifests.js";
import type { Place } from "../../core/input/place.js";
import { keyOfPointerStep } from "../../core/objects/values.js";
import { compilePattern } from "../../definitions/pattern.js";
import { isCrd } from "../../definitions/read-crds.js";
import { schemaReader } from "../../definitions/read-schema.js";
import type { LinkedSchema } from "../../definitions/schema.js";
import { isBuiltInName } from "./names.js";

/** Names a kind. `x-kubernetes-group-version-kind` has this form. */
export interface GroupVersionKind {
  group: string;
  version: string;
  kind: string;
}

/** A schema before `dialects.ts` has put it into the form that a CRD would have. */
export interface WrittenSchema extends Omit<LinkedSchema, "type"> {
  /** OpenAPI 3.1 allows several, and `null` among them. */
  type?: string[];
}

export const kindKeyword = "x-kubernetes-group-version-kind";

const types = ["object", "array", "string", "integer", "number", "boolean", "null", "file"];

function versionOf(root: Place): 2 | 3 {
  // YAML reads an unquoted 2.0 as a number.
  if (/^2(\.0)?$/.test(String(root.at("swagger").value))) return 2;
  if (/^3(\.|$)/.test(String(root.at("openapi").value))) return 3;
  if (isCrd(root.value)) return root.fail('is a CRD; use "kubewire crd"');
  return root.fail('is not OpenAPI, which has swagger: "2.0" or openapi: "3.x"');
}

/** Reads each part when it is first needed, so that a fault in a part that no kind uses does no harm. */
export class OpenApiDocument {
  /** What messages call it: a file, a URL or a path on the server. */
  readonly name: string;
  readonly version: 2 | 3;
  readonly paths: Place;
  /** What the bindings lack, and why. */
  readonly warnings: Set<string> = new Set();
  readonly #definitions: Place;
  #definitionNames: string[] | undefined;
  readonly #schemas = new Map<string, WrittenSchema>();
  readonly #readSchema: (place: Place) => unknown;
  /** The definition that is being read, for warnings. */
  #current = "";

  constructor(manifest: Manifest) {
    const root = placeOf(manifest);
    this.name = manifest.locate([]).file;
    this.version = versionOf(root);
    this.paths = root.at("paths");
    this.#definitions = this.version === 2 ? root.at("definitions") : root.at("components").at("schemas");

    const ignore = (keyword: string): void =>
      void this.warnings.add(`${this.#current} uses ${keyword}, which its types and validate do not follow`);
    this.#readSchema = schemaReader({
      $ref: (place) => this.definitionAt(place),
      type: (place) => (Array.isArray(place.value) ? place.items() : [place]).map((each) => each.oneOf(...types)),
      pattern: (place) => this.#readPattern(place),
      // In OpenAPI 3.1 these two are numbers.
      exclusiveMinimum: (place) =>
        typeof place.value === "number" ? ignore("exclusiveMinimum") : place.flag() || undefined,
      exclusiveMaximum: (place) =>
        typeof place.value === "number" ? ignore("exclusiveMaximum") : place.flag() || undefined,
      uniqueItems: (place) => (place.flag() ? ignore("uniqueItems") : undefined),
      const: () => ignore("const"),
      additionalItems: () => ignore("additionalItems"),
      dependencies: () => ignore("dependencies"),
      patternProperties: () => ignore("patternProperties"),
      definitions: () => undefined,
      // Go's generators copy these markers without checking them.
      "x-kubernetes-list-type": ({ value }) => ["atomic", "set", "map"].find((known) => known === value),
      "x-kubernetes-map-type": ({ value }) => ["atomic", "granular"].find((known) => known === value),
    });
  }

  #readPattern(place: Place): string | undefined {
    const source = place.text();
    try {
      compilePattern(source);
      return source;
    } catch {
      this.warnings.add(`${this.#current} has a pattern that is not RE2, which validate does not check`);
      return undefined;
    }
  }

  get definitionNames(): readonly string[] {
    return (this.#definitionNames ??= Object.keys(this.#definitions.fields()).sort());
  }

  has(name: string): boolean {
    return this.#definitions.at(name).isSet;
  }

  /** A definition as the document has it, for messages and for keywords that schemas do not keep. */
  placeOf(name: string): Place {
    return this.#definitions.at(name);
  }

  /** The name of the definition that the text of a `$ref` leads to. A built-in type need not be in the document. */
  definitionAt(reference: Place): string {
    const prefix = this.version === 2 ? "#/definitions/" : "#/components/schemas/";
    const isLocal = (text: string): boolean => text.startsWith(prefix) && !text.includes("/", prefix.length);
    const pointer = reference.name(isLocal, `of the form ${prefix}NAME, in the same document`).slice(prefix.length);
    const name = keyOfPointerStep(percentDecoded(pointer));
    return this.has(name) || isBuiltInName(name) ? name : reference.fail("names a definition that is not there");
  }

  /** A definition that is left out allows any value. */
  schemaOf(name: string): WrittenSchema {
    if (!this.#schemas.has(name)) {
      this.#current = name;
      this.#schemas.set(name, this.#readSchema(this.placeOf(name)) as WrittenSchema);
    }
    return this.#schemas.get(name)!;
  }
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    // Generators do not escape a `%` in a name.
    return text;
  }
}

// The module of one group and version. It declares every definition that its kinds reach, apart from built-in ones.
import type { JsonObject, KindFacts } from "kubewire/runtime";
import { apiVersionOf } from "../../core/objects/names.js";
import { mapValues, withoutUndefined } from "../../core/objects/values.js";
import type { LinkedSchema } from "../../definitions/schema.js";
import type { BuiltInStruct } from "../shapes/built-in-types.js";
import { Declarations, pascalCase } from "../shapes/declarations.js";
import { addListKind } from "../shapes/lists.js";
import { SchemaTypes } from "../shapes/schema-types.js";
import { addStoredTypes } from "../shapes/stored.js";
import { nullable } from "../model/fields.js";
import { scalar } from "../model/queries.js";
import type { KindInfo, Module, Type } from "../model/types.js";
import { dialectOf, Schemas, type Dialect } from "./dialects.js";
import type { OpenApiDocument } from "./document.js";
import { Expander } from "./expand.js";
import { labelOf, type FoundKind } from "./kinds.js";
import { builtInScalarOf, builtInStructOf, packageOf, typeNameOf } from "./names.js";

const factsOf = ({ group, version, kind }: FoundKind): KindFacts => ({
  apiVersion: apiVersionOf(group, version),
  group,
  version,
  kind,
});

/** For a kind that a server lists, but does not describe. */
const anyObject: LinkedSchema = {
  type: "object",
  properties: { metadata: { type: "object" } },
  "x-kubernetes-preserve-unknown-fields": true,
};

class ModuleBuilder {
  readonly #document: OpenApiDocument;
  readonly #kinds: FoundKind[];
  readonly #declarations: Declarations;
  readonly #types: SchemaTypes;
  readonly #schemas: Record<Dialect, Schemas>;
  readonly #expanders: Record<Dialect, Expander>;
  /** The Go packages of the kinds. Their types are declared even if they are built in, since the user asked for them. */
  readonly #ownPackages: Set<string>;
  /** The name in the module of each kind, by its name in the API. */
  readonly #kindNames = new Map<string, string>();
  readonly #typesByDefinition = new Map<string, Type>();
  /** Definitions that are referred to, with the names that they will be declared under. */
  readonly #pending: [definition: string, name: string][] = [];

  constructor(document: OpenApiDocument, kinds: FoundKind[]) {
    const { group, version } = kinds[0]!;
    this.#document = document;
    this.#kinds = kinds;
    this.#declarations = new Declarations(`${group || "core"}/${version}`);
    this.#types = new SchemaTypes(this.#declarations, (definition) => this.#typeOf(definition));
    this.#schemas = { crd: new Schemas(document, "crd"), go: new Schemas(document, "go") };
    this.#expanders = mapValues(this.#schemas, (each) => new Expander(each, document.warnings)) as Record<
      Dialect,
      Expander
    >;
    this.#ownPackages = new Set(kinds.flatMap(({ definition }) => (definition ? [packageOf(definition).join()] : [])));
  }

  build(): Module {
    // Kinds choose their names before any other type does.
    for (const { kind, definition } of this.#kinds) {
      const name = this.#declarations.claim(kind);
      this.#kindNames.set(kind, name);
      if (definition && !this.#typesByDefinition.has(definition))
        this.#typesByDefinition.set(definition, this.#declarations.reference(name));
    }
    const fromCrds = this.#kinds.filter((kind) => this.#addKind(kind) === "crd");
    // Each declaration may add to the list.
    for (const [definition, name] of this.#pending) {
      this.#schemas.go.checkHasShape(definition);
      this.#types.declareDefinition(name, this.#schemas.go.get(definition));
    }
    const module = this.#declarations.finish();
    // Only a CRD's defaults are sure to be filled in. In a Go type they are markers, which its server may not act on.
    addStoredTypes(
      module,
      fromCrds.map(({ kind }) => this.#kindNames.get(kind)!),
    );
    return module;
  }

  #addKind(found: FoundKind): Dialect {
    const { definition, kind } = found;
    const name = this.#kindNames.get(kind)!;
    const dialect = definition === undefined ? "go" : dialectOf(this.#document, definition, found);
    if (definition === undefined)
      this.#document.warnings.add(
        `${labelOf(found)} has no schema in ${this.#document.name}, so its type allows any fields`,
      );
    const root = definition === undefined ? anyObject : this.#schemas[dialect].getKind(definition);
    const properties = { ...root.properties };
    if (this.#isList(found)) {
      properties["items"] = withoutUndefined({ ...properties["items"], nullable: undefined });
      const struct = this.#types.declareKind(name, { ...root, properties, required: ["items"] });
      struct.kind = { facts: { ...factsOf(found), isList: true } };
      return "go";
    }
    // Under whatever name the document has it, an object's metadata is the built-in type.
    if (typeNameOf(properties["metadata"]?.$ref ?? "") === "ObjectMeta")
      properties["metadata"] = withoutUndefined({ description: properties["metadata"]!.description });
    const struct = this.#types.declareKind(name, { ...root, properties });
    const schema = this.#expanders[dialect].expandKind(definition ?? "", root);
    // Only a CRD's objects must be named like DNS subdomains.
    if (dialect === "go") schema["x-kubewire-any-name"] = true;
    struct.kind = { ...this.#restInfoOf(found), schema: schema as JsonObject };
    return dialect;
  }

  #isList({ definition, kind, resource }: FoundKind): boolean {
    if (resource || definition === undefined) return false;
    const isNamedList = kind.endsWith("List") || this.#kinds.some(({ listKind }) => listKind === kind);
    return isNamedList && this.#schemas.go.getKind(definition).properties?.["items"]?.type === "array";
  }

  #restInfoOf(found: FoundKind): KindInfo {
    // `validate` asks every kind with a schema whether it has a status subresource.
    if (!found.resource) return { facts: factsOf(found), extraFacts: { subresources: {} } };
    const { plural, scope, verbs, allNamespacesVerbs, contentTypes, subresources, singular, shortNames } =
      found.resource;
    const listKind = verbs.includes("list") ? (found.listKind ?? `${found.kind}List`) : undefined;
    return {
      facts: { ...factsOf(found), listKind, plural, scope, verbs, allNamespacesVerbs, contentTypes, subresources },
      list: listKind && this.#listOf(found, listKind),
      extraFacts: singular ? { singular, shortNames: [...shortNames!] } : {},
    };
  }

  /** The name of a resource's list kind, which is declared here if the document has none. */
  #listOf(found: FoundKind, listKind: string): string {
    const described = this.#kinds.find((each) => each.kind === listKind && this.#isList(each));
    if (described) return this.#kindNames.get(listKind)!;
    const name = this.#declarations.claim(listKind);
    const facts = { ...factsOf(found), kind: listKind, isList: true } as const;
    addListKind(this.#declarations, name, this.#kindNames.get(found.kind)!, facts);
    return name;
  }

  #typeOf(definition: string): Type {
    if (!this.#typesByDefinition.has(definition)) this.#typesByDefinition.set(definition, this.#newTypeOf(definition));
    return this.#typesByDefinition.get(definition)!;
  }

  #newTypeOf(definition: string): Type {
    const builtInScalar = builtInScalarOf(definition);
    if (builtInScalar) return scalar(builtInScalar);
    const builtIn = this.#isOwn(definition) ? undefined : builtInStructOf(definition);
    if (builtIn) {
      this.#warnOfNewerFields(definition, builtIn);
      return builtIn.reference;
    }
    const name = this.#declarations.claim(this.#nameFor(definition));
    this.#pending.push([definition, name]);
    const reference = this.#declarations.reference(name);
    return this.#schemas.go.get(definition).nullable ? nullable(reference) : reference;
  }

  #isOwn(definition: string): boolean {
    return this.#ownPackages.has(packageOf(definition).join());
  }

  /** Go's name. If a type of the kinds' own package has it too, another package's gets a prefix: `PolicyV1Target`. */
  #nameFor(definition: string): string {
    const typeName = typeNameOf(definition);
    const hasOwnTwin = (): boolean =>
      this.#document.definitionNames.some((other) => typeNameOf(other) === typeName && this.#isOwn(other));
    const isFree = !this.#declarations.isClaimed(typeName) && (this.#isOwn(definition) || !hasOwnTwin());
    const name = pascalCase(isFree ? typeName : [...packageOf(definition).slice(-2), typeName].join(" "));
    return /^[A-Z]/.test(name) ? name : `Type${name}`;
  }

  #warnOfNewerFields(definition: string, { fields }: BuiltInStruct): void {
    const keys = Object.keys(this.#document.schemaOf(definition).properties ?? {});
    const unknown = keys.filter((key) => !fields.has(key) && key !== "apiVersion" && key !== "kind");
    if (unknown.length > 0)
      this.#document.warnings.add(`${definition} has fields that kubewire's own type lacks: ${unknown.join(", ")}`);
  }
}

/** `kinds` are all of one group and version. */
export const moduleOf = (document: OpenApiDocument, kinds: FoundKind[]): Module =>
  new ModuleBuilder(document, kinds).build();

// `validate` and `select` take a schema without `$ref`, as a CRD has.
import { mapValues, withoutUndefined } from "../../core/objects/values.js";
import type { LinkedSchema, Schema } from "../../definitions/schema.js";
import { scalarSchemas } from "../emit/schemas.js";
import type { Scalar } from "../model/types.js";
import type { Schemas } from "./dialects.js";
import { builtInScalarOf } from "./names.js";

/** Nested definitions multiply, so that a small document could give a schema that no walk gets through. */
const maxNodes = 200_000;
const maxDepth = 60;

const anyValue: Schema = { "x-kubernetes-preserve-unknown-fields": true };

/** Go also takes a fraction for a quantity, which `x-kubernetes-int-or-string` would refuse. */
const quantity: Schema = { ...anyValue, anyOf: [{ type: "string" }, { type: "number" }] };

const schemaOfScalar = (scalar: Scalar): Schema =>
  scalar === "quantity" ? quantity : withoutUndefined(scalarSchemas[scalar]);

/** Replaces each `$ref` with its definition. A definition is one object, however often it is used. */
export class Expander {
  readonly #schemas: Schemas;
  readonly #warnings: Set<string>;
  readonly #expanded = new Map<string, { schema: Schema; nodes: number }>();
  /** The definitions around the current one. */
  readonly #open = new Set<string>();
  /** How many nodes a walk of everything so far would visit. */
  #nodes = 0;

  constructor(schemas: Schemas, warnings: Set<string>) {
    this.#schemas = schemas;
    this.#warnings = warnings;
  }

  /** `validate` has rules of its own for a kind's metadata. */
  expandKind(name: string, root: LinkedSchema): Schema {
    const { metadata, ...properties } = root.properties ?? {};
    this.#open.add(name);
    const schema = this.#expand({ ...root, properties });
    this.#open.delete(name);
    const ownMetadata = metadata && metadata.$ref === undefined ? this.#expand(metadata) : { type: "object" as const };
    return { ...schema, properties: { ...schema.properties, metadata: ownMetadata } };
  }

  #expand(linked: LinkedSchema): Schema {
    const { $ref, description: _description, hasOtherMembers: _hasOtherMembers, ...own } = linked;
    this.#nodes++;
    const schema: Schema = $ref === undefined ? own : { ...this.#definition($ref), ...own };
    // A CRD's enum refuses null even in a nullable field, but its `allOf` is not applied to null.
    if (this.#schemas.dialect === "go" && schema.nullable && schema.enum) {
      schema.allOf = [...(schema.allOf ?? []), { enum: schema.enum }];
      delete schema.enum;
    }
    if (own.items) schema.items = this.#expand(own.items);
    if (own.properties) schema.properties = mapValues(own.properties, (child) => this.#expand(child));
    if (typeof own.additionalProperties === "object")
      schema.additionalProperties = this.#expand(own.additionalProperties);
    return schema;
  }

  #definition(name: string): Schema {
    const scalar = builtInScalarOf(name);
    if (scalar) return schemaOfScalar(scalar);
    if (this.#open.has(name)) return this.#leaveOpen(`${name} holds itself, and validate checks only its outer level`);
    if (this.#open.size > maxDepth) return this.#leaveOpen(`${name} is nested too deep for validate to check it`);
    let known = this.#expanded.get(name);
    if (known) this.#nodes += known.nodes;
    else {
      const before = this.#nodes;
      this.#open.add(name);
      known = { schema: this.#expand(this.#schemas.get(name)), nodes: this.#nodes - before };
      this.#open.delete(name);
      if (known.nodes > maxNodes) {
        known = { schema: this.#leaveOpen(`${name} is too large for validate to check it`), nodes: 1 };
        this.#nodes = before;
      }
      this.#expanded.set(name, known);
    }
    return known.schema;
  }

  #leaveOpen(warning: string): Schema {
    this.#warnings.add(warning);
    return anyValue;
  }
}

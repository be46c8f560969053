import type { Scope } from "kubewire/runtime";
import type { Schema } from "./schema.js";

/** The releases, such as `1.26`, that bound a built-in kind's life in one version. */
export interface Lifecycle {
  introduced: string;
  deprecated?: string;
  removed?: string;
  /** Such as `apps/v1 Deployment`. */
  replacement?: string;
}

/** A built-in type's schema. Here `nullable` marks a Go pointer; in any other field a zero is the same as none. */
export interface Declared extends Schema {
  /** The name of another definition. */
  $ref?: string;
  /** The server drops the field unless a feature gate is on. */
  gated?: true;
  /** The server refuses repeated items: those that are equal, or equal in these keys. */
  unique?: string[];
  items?: Declared;
  properties?: Record<string, Declared>;
  additionalProperties?: Declared;
}

export interface CatalogKind extends Partial<Lifecycle> {
  $ref: string;
  /** Set for a kind that the server stores. */
  scope?: Scope;
}

export interface Catalog {
  /** By `<apiVersion> <kind>`. */
  kinds: Record<string, CatalogKind>;
  /** By `<group>/<version>.<name>`, such as `core/v1.PodSpec`. */
  definitions: Record<string, Declared>;
}

/** A catalog as generated modules hold it. */
export interface CatalogText {
  /** The JSON of a `Catalog`, which is parsed on first use. */
  readonly json: string;
}

/** The schemas of one release's built-in kinds, as `kubewire generate` writes them to `schemas.ts`. */
export interface BuiltInSchemas extends CatalogText {
  /** The Kubernetes release that the schemas describe, such as `1.36.0`. */
  readonly release: string;
}

const parsed = new WeakMap<CatalogText, Catalog>();

export const catalogOf = (schemas: CatalogText): Catalog =>
  parsed.get(schemas) ?? parsed.set(schemas, JSON.parse(schemas.json) as Catalog).get(schemas)!;

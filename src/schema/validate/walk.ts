// Mirrors `PruneWithOptions` and `Default` in apiextensions-apiserver's pkg/apiserver/schema/{pruning,defaulting}.
import {
  exactEntries,
  isRecord,
  KubewireError,
  maxDepth,
  mayKeepDigits,
  setOwn,
  tooDeep,
  typeName,
  type Fields,
  type Scope,
} from "kubewire/runtime";
import type { Findings } from "../findings.js";
import { checkEmbeddedTypeMeta, checkMetadata, type Metadata } from "../metadata/check.js";
import { coerceMetadata } from "../metadata/coerce.js";
import type { TextRule } from "../metadata/names.js";
import { checkUnique } from "./lists.js";
import { unspecified, type SchemaNode } from "./node.js";

export interface Steps {
  prunes: boolean;
  defaults: boolean;
  checks: boolean;
}

export const allSteps: Steps = { prunes: true, defaults: true, checks: true };

/**
 * Prunes, defaults and checks in one pass: a value is checked once all below it is final. The input is never changed.
 * The result shares with it, and with the schema's defaults, whatever needed no change. Its large integers may
 * be bigints. A walk without checks takes a value from `toExact`.
 */
export class Walk {
  readonly #findings: Findings;
  readonly #defaults: boolean;
  readonly #scope: Scope | undefined;
  #prunes: boolean;
  readonly #checks: boolean;

  /** With a scope, the walk starts at an object of a kind; without, anywhere inside one. */
  constructor({ prunes, defaults, checks }: Steps, findings: Findings, scope?: Scope) {
    this.#prunes = prunes;
    this.#defaults = defaults;
    this.#checks = checks;
    this.#findings = findings;
    this.#scope = scope;
  }

  /** `keepsUnknown` comes from a list that keeps unknown fields. */
  visit(value: unknown, node: SchemaNode, keepsUnknown = false): unknown {
    const { mistyped } = this.#findings;
    if (typeof value !== "object" || value === null) {
      if (this.#checks) node.keywords.check(value, this.#findings);
    } else if (Array.isArray(value)) value = this.#visitItems(value, node, keepsUnknown || node.keepsUnknown);
    else if (isRecord(value)) value = this.#visitFields(value, node, keepsUnknown || node.keepsUnknown);
    else {
      this.#findings.add("type", `must be a JSON value, not ${typeName(value)}`);
      return value;
    }
    if (node.checks && value !== null && this.#findings.mistyped === mistyped)
      for (const check of node.checks) check(value, this.#findings);
    return value;
  }

  #visitItems(items: unknown[], node: SchemaNode, keepsUnknown: boolean): unknown[] {
    const { keys } = this.#findings;
    if (keys.length > maxDepth) throw new KubewireError(`the object is ${tooDeep}`);
    const child = node.items ?? (keepsUnknown ? undefined : unspecified());
    let result = items;
    for (let index = 0; child && index < items.length; index++) {
      const given = items[index];
      const takesDefault = given == null && this.#defaults && child.hasDefault && !child.nullable;
      keys.push(index);
      const item = this.visit(takesDefault ? child.default : (given ?? null), child, keepsUnknown);
      keys.pop();
      if (item === given) continue;
      if (result === items) result = items.slice();
      result[index] = item;
    }
    if (!this.#checks) return result;
    if (!node.keywords.takesAnyArray) node.keywords.check(result, this.#findings);
    if (node.isUniqueList && items.length > 1) checkUnique(result, node.schema, this.#findings);
    return result;
  }

  #visitFields(object: Fields, node: SchemaNode, keepsUnknown: boolean): Fields {
    const { keys } = this.#findings;
    if (this.#checks && mayKeepDigits(object)) object = Object.fromEntries(exactEntries(object));
    let result = object;
    for (const key in object) {
      const given = object[key];
      const child = node.child(key);
      const isAbsent = given === undefined || given === child?.zero;
      if (typeof given === "string" && !isAbsent && child?.takesAnyString) continue;
      let value = given;
      if (isAbsent) value = undefined;
      else if (node.isResource && (key === "metadata" || key === "kind" || key === "apiVersion")) {
        value = this.#visitMetaField(key, given, child, node.nameRule);
      } else if (!child) {
        if (keepsUnknown || !this.#prunes) continue;
        this.#findings.addUnknown(key);
        value = undefined;
      } else if (given === null && !child.nullable) {
        if (child.hasDefault && this.#defaults)
          this.#setDefault((result = result === object ? { ...object } : result), key, child);
        else if (this.#prunes && !child.hasDefault) value = undefined;
      } else {
        if (node.isClosed && this.#checks) this.#findings.addAboutKey("invalid", "is not allowed", key);
        keys.push(key);
        value = this.visit(given, child);
        keys.pop();
      }
      if (value === given && given !== undefined) continue;
      if (result === object) result = { ...object };
      if (value === undefined) delete result[key];
      else setOwn(result, key, value);
    }
    if (this.#defaults) {
      for (const key of node.defaulted) {
        if (Object.hasOwn(result, key)) continue;
        this.#setDefault((result = result === object ? { ...object } : result), key, node.child(key)!);
      }
    }
    if (!this.#checks) return result;
    if (!node.keywords.takesAnyObject) node.keywords.check(result, this.#findings);
    if (node.isResource && !this.#scopeAt(0)) checkEmbeddedTypeMeta(result, this.#findings);
    return result;
  }

  /** The kind's scope, if the walk is that many steps from the object's top. */
  #scopeAt(depth: number): Scope | undefined {
    return this.#findings.keys.length === depth ? this.#scope : undefined;
  }

  #setDefault(object: Fields, key: string, node: SchemaNode): void {
    this.#findings.keys.push(key);
    setOwn(object, key, this.visit(node.default, node));
    this.#findings.keys.pop();
  }

  /** A resource's `apiVersion`, `kind` and `metadata` follow Go's types. A schema can only add defaults and limits. */
  #visitMetaField(key: string, value: unknown, node: SchemaNode | undefined, nameRule: TextRule): unknown {
    if (value === null && node && !node.nullable) {
      if (!node.hasDefault) return this.#prunes ? undefined : null;
      if (!this.#defaults) return null;
      value = node.schema.default;
    }
    const findings = this.#findings;
    const { mistyped } = findings;
    const prunes = this.#prunes;
    findings.keys.push(key);
    if (key === "metadata" && prunes) value = coerceMetadata(value, findings);
    const isWellTyped = findings.mistyped === mistyped;
    this.#prunes = false;
    if (node && isWellTyped) value = this.visit(value, node);
    this.#prunes = prunes;
    if (key === "metadata" && this.#checks && isWellTyped)
      checkMetadata(value as Metadata, this.#scopeAt(1), nameRule, findings);
    findings.keys.pop();
    return value;
  }
}

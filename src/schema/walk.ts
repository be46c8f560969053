import { KubewireError } from "../runtime/errors.js";
import { exactDigits, isExactRecord, keepExact } from "../runtime/exact.js";
import { maxDepth, tooDeep } from "../runtime/limits.js";
import { isRecord, setOwn, typeName, type Fields } from "../runtime/objects.js";
import type { Scope } from "../runtime/types.js";
import { checkEmbeddedTypeMeta, checkMetadata, type Metadata } from "./check-metadata.js";
import { coerceMetadata } from "./coerce-metadata.js";
import type { Findings } from "./findings.js";
import { reportKeywords } from "./keywords.js";
import { checkUnique } from "./lists.js";
import { unspecified, type SchemaNode } from "./node.js";

export interface Steps {
  prunes: boolean;
  defaults: boolean;
  checks: boolean;
}

export const allSteps: Steps = { prunes: true, defaults: true, checks: true };

/** The largest number below 2^63, which stands in for the int64 values that round up to 2^63. */
const largestInt64 = 2 ** 63 - 1024;

const withoutDigits = ({ $exact: _digits, ...fields }: Fields): Fields => fields;

const fitsInt64 = (digits: string): boolean => BigInt.asIntN(64, BigInt(digits)) === BigInt(digits);

/**
 * Prunes, defaults and checks in one pass: a value is checked once all below it is final. The input is never changed.
 * The result shares with it, and with the schema's defaults, whatever needed no change.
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

  /** `holder` is the nearest object around the value. `keepsUnknown` comes from a list that keeps unknown fields. */
  visit(value: unknown, node: SchemaNode, holder?: Fields, keepsUnknown = false): unknown {
    if (typeof value !== "object" || value === null) {
      if (this.#checks && !node.plainlyAccepts(value)) this.#checkKeywords(this.#checkable(value, holder), node);
    } else if (Array.isArray(value)) value = this.#visitItems(value, node, holder, keepsUnknown || node.keepsUnknown);
    else if (isRecord(value)) value = this.#visitFields(value, node, keepsUnknown || node.keepsUnknown);
    else {
      this.#findings.add("type", `must be a JSON value, not ${typeName(value)}`);
      return value;
    }
    if (node.rules && this.#checks && value !== null) this.#findings.addRules(node.rules);
    return value;
  }

  #checkKeywords(value: unknown, { check }: SchemaNode): void {
    if (!check(value)) reportKeywords(check, value, this.#findings);
  }

  /** The digits kept for the large integers at the current place. */
  #digitsIn(holder: Fields | undefined): string[] | undefined {
    return holder?.["$exact"]
      ? exactDigits(
          holder,
          this.#findings.keys.findLast((key) => typeof key === "string")!,
        )
      : undefined;
  }

  #checkable(value: unknown, holder: Fields | undefined): unknown {
    if (typeof value !== "number" || Math.abs(value) !== 2 ** 63) return value;
    const isInt64 = this.#digitsIn(holder)?.some((digits) => +digits === value && fitsInt64(digits));
    return isInt64 ? Math.sign(value) * largestInt64 : value;
  }

  #visitItems(items: unknown[], node: SchemaNode, holder: Fields | undefined, keepsUnknown: boolean): unknown[] {
    const { keys } = this.#findings;
    if (keys.length > maxDepth) throw new KubewireError(`the object is ${tooDeep}`);
    const child = node.items ?? (keepsUnknown ? undefined : unspecified());
    let result = items;
    for (let index = 0; child && index < items.length; index++) {
      const given = items[index];
      const takesDefault = given == null && this.#defaults && child.hasDefault && !child.nullable;
      keys.push(index);
      const item = this.visit(takesDefault ? child.schema.default : (given ?? null), child, holder, keepsUnknown);
      keys.pop();
      if (item === given) continue;
      if (result === items) result = items.slice();
      result[index] = item;
    }
    if (!this.#checks) return result;
    if (node.plainType !== "array") this.#checkKeywords(result, node);
    if (node.isUniqueList && items.length > 1) checkUnique(result, node.schema, this.#digitsIn(holder), this.#findings);
    return result;
  }

  #visitFields(object: Fields, node: SchemaNode, keepsUnknown: boolean): Fields {
    const { keys } = this.#findings;
    let result = object;
    let requiredSeen = 0;
    let hasDigits = false;
    for (const key in object) {
      const given = object[key];
      const child = node.child(key);
      if (child?.isRequired && given != null) requiredSeen++;
      if (typeof given === "string" && child?.takesAnyString) continue;
      let value = given;
      if (given === undefined) value = undefined;
      else if (node.isResource && (key === "metadata" || key === "kind" || key === "apiVersion")) {
        value = this.#visitMetaField(key, given, child);
      } else if (key === "$exact" && isExactRecord(key, given)) hasDigits = true;
      else if (!child) {
        if (keepsUnknown || !this.#prunes) continue;
        this.#findings.addUnknown(key);
        value = undefined;
      } else if (given === null && !child.nullable) {
        if (child.hasDefault && this.#defaults)
          this.#setDefault((result = result === object ? { ...object } : result), key, child);
        else if (this.#prunes && !child.hasDefault) value = undefined;
      } else {
        if (node.isClosed && this.#checks) this.#findings.add("invalid", "is not allowed", key);
        keys.push(key);
        value = this.visit(given, child, object);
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
        hasDigits ||= node.child(key)!.defaultDigits.length > 0;
      }
    }
    if (!this.#checks) return result;
    if (node.plainType !== "object" || requiredSeen < node.requiredCount) {
      this.#checkKeywords(hasDigits ? withoutDigits(result) : result, node);
    }
    if (node.isResource && !this.#scopeAt(0)) checkEmbeddedTypeMeta(result, this.#findings);
    return result;
  }

  /** The kind's scope, if the walk is that many steps from the object's top. */
  #scopeAt(depth: number): Scope | undefined {
    return this.#findings.keys.length === depth ? this.#scope : undefined;
  }

  #setDefault(object: Fields, key: string, node: SchemaNode): void {
    for (const digits of node.defaultDigits) {
      // The record of digits may still be the input's.
      object["$exact"] = structuredClone(object["$exact"]);
      keepExact(object, key, digits);
    }
    this.#findings.keys.push(key);
    setOwn(object, key, this.visit(node.schema.default, node, object));
    this.#findings.keys.pop();
  }

  /** A resource's `apiVersion`, `kind` and `metadata` follow Go's types. A schema can only add defaults and limits. */
  #visitMetaField(key: string, value: unknown, node: SchemaNode | undefined): unknown {
    if (value === null && node && !node.nullable) {
      if (!node.hasDefault) return this.#prunes ? undefined : null;
      if (!this.#defaults) return null;
      value = node.schema.default;
    }
    const findings = this.#findings;
    const issuesBefore = findings.issues.length;
    const prunes = this.#prunes;
    findings.keys.push(key);
    if (key === "metadata" && prunes) value = coerceMetadata(value, findings);
    const isWellTyped =
      findings.issues.length === issuesBefore ||
      findings.issues.slice(issuesBefore).every(({ code }) => code !== "type");
    this.#prunes = false;
    if (node && isWellTyped) value = this.visit(value, node);
    this.#prunes = prunes;
    if (key === "metadata" && this.#checks && isWellTyped) checkMetadata(value as Metadata, this.#scopeAt(1), findings);
    findings.keys.pop();
    return value;
  }
}

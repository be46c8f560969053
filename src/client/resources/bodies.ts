import type * as meta from "kubewire/meta/v1";
import {
  EncodeError,
  isRecord,
  KubewireError,
  parseJson,
  refuse,
  stringifyJson,
  type Fields,
  type Kind,
  type ProtobufKind,
} from "kubewire/runtime";
import type { JsonPatchOperation, Patch } from "../../core/object-types.js";
import { withoutNewerFields } from "../../core/values.js";
import { json, protobuf, type Body } from "../transport/request.js";
import type { DeleteOptions } from "./options.js";

export const jsonBody = (content: string, contentType = json, reason = "this request is JSON"): Body => ({
  contentType,
  content: withoutNewerFields(content, reason),
});

/** Protobuf where the kind has it and knows every key; otherwise JSON, for the server to judge. */
export function objectBody(kind: Kind, object: object, useProtobuf: boolean): Body {
  if (!useProtobuf) return jsonBody(kind.toJson(object));
  try {
    return { contentType: protobuf, content: (kind as ProtobufKind).toProtobuf(object) };
  } catch (error) {
    if (!(error instanceof EncodeError && error.code === "unknown-field")) throw error;
    return jsonBody(kind.toJson(object), json, `only JSON can carry ${error.path}`);
  }
}

/** The server reads this JSON as YAML, which refuses some raw characters and takes others for line breaks. */
export function applyBody(kind: Kind, object: object): Body {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const content = kind.toJson(object).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escape);
  return jsonBody(content, "application/apply-patch+yaml");
}

/** Passes a value through the kind's codec at its path, where a MicroTime gets its six digits. */
function prepareOperation(kind: Kind, operation: JsonPatchOperation): JsonPatchOperation {
  if (!("value" in Object(operation)) || !/^\/(?!kind|apiVersion|-|\d)/.test(operation.path)) return operation;
  const { value } = operation as { value: unknown };
  if (value === undefined) refuse(`a value for ${operation.path}`, value);
  const steps = operation.path
    .split("/")
    .slice(1)
    .map((step) => (/^(\d+|-)$/.test(step) ? 0 : step));
  const nested = steps.reduceRight((inner, step) => (step === 0 ? [inner] : { [step]: inner }), value);
  const prepared = parseJson(kind.toJson(nested as object));
  return {
    ...operation,
    value: steps.reduce((outer, step) => (outer as Fields)[step], prepared),
  } as JsonPatchOperation;
}

export function patchBody(kind: Kind, patch: Patch<object>): Body {
  const [given, ...others] = Object.entries(isRecord(patch) ? patch : {}).filter(([, value]) => value !== undefined);
  const [form, content] = given && others.length === 0 ? given : [];
  if (form === "merge") return jsonBody(kind.toJson(content as object), "application/merge-patch+json");
  if (form === "strategic") return jsonBody(kind.toJson(content as object), "application/strategic-merge-patch+json");
  if (form !== "json") throw new KubewireError("a patch must have exactly one of the keys json, merge and strategic");
  if (!Array.isArray(content)) refuse("an array of JSON Patch operations", content);
  const operations = content.map((operation) => prepareOperation(kind, operation));
  return jsonBody(stringifyJson(operations), "application/json-patch+json");
}

/** The server ignores a DELETE's query once it has a body, so the dry run goes in here. */
export function deleteOptions(options: DeleteOptions): meta.DeleteOptions {
  const { propagationPolicy, gracePeriodSeconds, preconditions } = options;
  return { propagationPolicy, gracePeriodSeconds, preconditions, dryRun: options.dryRun ? ["All"] : undefined };
}

import type * as meta from "kubewire/meta/v1";
import {
  EncodeError,
  escapeInJson,
  exactValue,
  fromExact,
  isRecord,
  KubewireError,
  parseJson,
  refuse,
  stringifyJson,
  toExact,
  type Fields,
  type Kind,
  type ProtobufKind,
} from "kubewire/runtime";
import type { JsonPatchOperation, Patch } from "../../core/objects/object-types.js";
import { isPartial, refuseIfPartial, withoutMark } from "../../core/objects/partial.js";
import { needsProtobuf, refuseIfNeedsProtobuf } from "../../core/objects/values.js";
import { ApiError } from "../errors.js";
import { json, protobuf, type Body } from "../transport/request.js";
import type { DeleteOptions } from "./options.js";
import type { Target } from "./target.js";

export const jsonBody = (content: string, contentType = json): Body => ({ contentType, content });

const checkedBody = (kind: Kind, content: string, contentType = json, reason = "this request is JSON"): Body =>
  jsonBody(refuseIfNeedsProtobuf(kind, content, reason), contentType);

/** The server takes no larger request. */
const maxBodyBytes = 3 * 2 ** 20;

const isTooLong = (content: string): boolean =>
  content.length > maxBodyBytes / 3 && new TextEncoder().encode(content).length > maxBodyBytes;

/** Reading protobuf fills in Go's zeros, even for a field that the server is too old to have, and then refuses. */
function namesOnlyZeros(refusal: unknown, kind: ProtobufKind, content: string): boolean {
  const paths = [
    ...(refusal instanceof ApiError && refusal.code === 400 ? refusal.message : "").matchAll(
      /unknown field "([^"]+)"/g,
    ),
  ];
  if (paths.length === 0) return false;
  const [whole, without] = [kind.fromJson(content), kind.fromJson(content)];
  for (const [, path] of paths) {
    const steps = path!.match(/[^.[\]]+/g)!;
    const holder = steps
      .slice(0, -1)
      .reduce((outer, step) => outer?.[step] as Fields | undefined, without as Fields | undefined);
    if (!holder || !(steps.at(-1)! in holder)) return false;
    delete holder[steps.at(-1)!];
  }
  return kind.toProtobuf(whole).join() === kind.toProtobuf(without).join();
}

/**
 * JSON, because a server drops from protobuf, without a word, the fields that are newer than itself. Protobuf only
 * where JSON cannot carry the object. Its encoder checks every value's type either way.
 */
export function objectBody({ kind, useProtobuf }: Target, object: object): Body {
  refuseIfPartial(object);
  if (!useProtobuf) return checkedBody(kind, kind.toJson(object));
  let bytes: Uint8Array<ArrayBuffer>;
  try {
    bytes = (kind as ProtobufKind).toProtobuf(object);
  } catch (error) {
    if (!(error instanceof EncodeError && error.code === "unknown-field")) throw error;
    return {
      ...checkedBody(kind, kind.toJson(object), json, `only JSON can carry ${error.path}`),
      hasUnknownKey: true,
    };
  }
  const content = kind.toJson(object);
  const binary = { contentType: protobuf, content: bytes };
  if (needsProtobuf(kind, content) || isTooLong(content)) return binary;
  return {
    ...jsonBody(content),
    instead: (refusal) => (namesOnlyZeros(refusal, kind as ProtobufKind, content) ? binary : undefined),
  };
}

export function applyBody(kind: Kind, object: object): Body {
  // The server reads this JSON as YAML, which refuses some raw characters and takes others for line breaks.
  const content = escapeInJson(kind.toJson(object), /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g);
  return checkedBody(kind, content, "application/apply-patch+yaml");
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
  const exact = toExact(exactValue(operation, "value"));
  const nested = steps.reduceRight((inner, step) => (step === 0 ? [inner] : { [step]: inner }), exact);
  const prepared = toExact(parseJson(kind.toJson(fromExact(nested) as object)));
  const { op, path } = operation;
  return fromExact({
    op,
    path,
    value: steps.reduce((outer, step) => (outer as Fields)[step], prepared),
  }) as JsonPatchOperation;
}

const hasListOfObjects = (value: unknown): boolean =>
  Array.isArray(value) ? value.some(isRecord) : isRecord(value) && Object.values(value).some(hasListOfObjects);

function mergeBody(kind: Kind, patch: object, contentType: string): Body {
  // A patch keeps the fields that it lacks, but it can replace a list, whose items may have been cut down.
  if (isPartial(patch) && hasListOfObjects(patch)) refuseIfPartial(patch);
  return checkedBody(kind, kind.toJson(withoutMark(patch)), contentType);
}

export function patchBody(kind: Kind, patch: Patch<object>): Body {
  const [given, ...others] = Object.entries(isRecord(patch) ? patch : {}).filter(([, value]) => value !== undefined);
  const [form, content] = given && others.length === 0 ? given : [];
  if (form === "merge") return mergeBody(kind, content as object, "application/merge-patch+json");
  if (form === "strategic") return mergeBody(kind, content as object, "application/strategic-merge-patch+json");
  if (form !== "json") throw new KubewireError("a patch must have exactly one of the keys json, merge and strategic");
  if (!Array.isArray(content)) refuse("an array of JSON Patch operations", content);
  const operations = content.map((operation) => prepareOperation(kind, operation));
  return checkedBody(kind, stringifyJson(operations), "application/json-patch+json");
}

/** The server ignores a DELETE's query once it has a body, so the dry run goes in here. */
export function deleteOptions(options: DeleteOptions): meta.DeleteOptions {
  const { propagationPolicy, gracePeriodSeconds, preconditions } = options;
  return { propagationPolicy, gracePeriodSeconds, preconditions, dryRun: options.dryRun ? ["All"] : undefined };
}

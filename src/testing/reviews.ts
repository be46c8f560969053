// Calls a webhook as the API server would, but in this process.
import type { AdmissionRequest, AdmissionResponse } from "kubewire/admission/v1";
import { clone, KubewireError, parseJson, stringifyJson, type Fields, type ObjectOf } from "kubewire/runtime";
import { checkKeys } from "../core/input/options.js";
import type { AnyKind, AnyResource, UntypedObject } from "../core/objects/object-types.js";
import { applyJsonPatch } from "./apply-patch.js";

type Handler = (request: Request) => Response | Promise<Response>;

/** What `admit` sends. */
export interface AdmitRequest<T> extends Partial<Pick<AdmissionRequest, "userInfo" | "dryRun" | "subResource">> {
  /** The object to create or update. */
  object?: T | undefined;
  /** The stored object. With `object` it makes an update, and alone a deletion. */
  oldObject?: T | undefined;
  /** By default it follows from which objects are given. */
  operation?: "CREATE" | "UPDATE" | "DELETE" | "CONNECT" | undefined;
  /** By default the object's, or else `default` if the kind has namespaces. */
  namespace?: string | undefined;
}

/** An admission webhook's answer. */
export interface AdmitResult<T> {
  /** Whether the server would go on with the request. */
  allowed: boolean;
  /** The reason for a refusal. */
  message: string | undefined;
  /** The HTTP status of a refusal. */
  code: number | undefined;
  /** What the user's client would print. */
  warnings: string[];
  /** The object with the webhook's changes; undefined for a deletion. */
  object: T | undefined;
}

async function review(webhook: Handler, apiVersion: string, kind: string, request: object): Promise<Fields> {
  const body = stringifyJson({ kind, apiVersion, request: { uid: crypto.randomUUID(), ...request } });
  const headers = { "content-type": "application/json" };
  const reply = await webhook(new Request("https://localhost/", { method: "POST", headers, body }));
  const text = await reply.text();
  if (!reply.ok) throw new KubewireError(`the webhook answered ${reply.status}: ${text}`);
  return (parseJson(text) as { response: Fields }).response;
}

/** A copy in the form that the server sends, with `apiVersion` and `kind`. */
const asSent = (kind: AnyKind, object: object): UntypedObject => parseJson(kind.toJson(object)) as UntypedObject;

/** Calls an admission webhook without a server. Unlike a server, it fills in no defaults and validates nothing. */
export async function admit<K extends AnyKind>(
  webhook: Handler,
  kind: K,
  request: AdmitRequest<NoInfer<ObjectOf<K>>>,
): Promise<AdmitResult<ObjectOf<K>>> {
  const known = ["object", "oldObject", "operation", "namespace", "userInfo", "dryRun", "subResource"];
  checkKeys("the request", request, known);
  const [object, oldObject] = [request.object, request.oldObject].map((each) => each && asSent(kind, each));
  if (!object && !oldObject) throw new KubewireError("admit needs an object, an oldObject or both");
  const { group, version, plural, scope } = kind as AnyKind as Partial<AnyResource>;
  const { metadata } = (object ?? oldObject)!;
  const {
    operation = !object ? "DELETE" : oldObject ? "UPDATE" : "CREATE",
    namespace = metadata?.namespace ?? (scope === "Namespaced" ? "default" : undefined),
    userInfo = { username: "test" },
  } = request;
  for (const each of [object, oldObject])
    if (each) each.metadata = { ...(namespace && { namespace }), ...each.metadata };
  const { allowed, status, warnings, patch } = (await review(webhook, "admission.k8s.io/v1", "AdmissionReview", {
    ...request,
    kind: { group, version, kind: kind.kind },
    resource: { group, version, resource: plural },
    name: metadata?.name,
    namespace,
    operation,
    userInfo,
    object,
    oldObject,
  })) as AdmissionResponse;
  const admitted = object && patch ? applyJsonPatch(clone(object), Buffer.from(patch, "base64").toString()) : object;
  return {
    allowed: Boolean(allowed),
    message: status?.message,
    code: status?.code,
    warnings: warnings ?? [],
    object: admitted as ObjectOf<K> | undefined,
  };
}

/** Calls a conversion webhook without a server. Throws the webhook's message if it refuses. */
export async function convert<From extends AnyKind, To extends AnyKind>(
  webhook: Handler,
  from: From,
  to: To,
  object: NoInfer<ObjectOf<From>>,
): Promise<ObjectOf<To>> {
  const request = { desiredAPIVersion: to.apiVersion, objects: [asSent(from, object as object)] };
  const { result, convertedObjects } = (await review(
    webhook,
    "apiextensions.k8s.io/v1",
    "ConversionReview",
    request,
  )) as {
    result: { status: string; message?: string };
    convertedObjects: [ObjectOf<To>];
  };
  if (result.status !== "Success") throw new KubewireError(result.message ?? "the conversion failed");
  return convertedObjects[0];
}

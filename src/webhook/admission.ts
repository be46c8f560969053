import { AdmissionReview, type AdmissionRequest, type AdmissionResponse } from "kubewire/admission/v1";
import type { ObjectMeta } from "kubewire/meta/v1";
import {
  clone,
  isRecord,
  KubewireError,
  parseJson,
  stringifyJson,
  toBase64,
  type Fields,
  type ObjectOf,
  type ResourceFacts,
} from "kubewire/runtime";
import type { AnyKind, DeepPartial, UntypedObject } from "../core/objects/object-types.js";
import { refuseIfNeedsProtobuf, rememberDigits } from "../core/objects/values.js";
import { jsonPatch } from "./json-patch.js";
import { kindOf, Refusal, serveReviews, type Webhook, type WebhookOptions } from "./review.js";
import { deny, type Allowed, type Denied } from "./verdicts.js";

/**
 * One kind, several, or `"*"` for untyped objects of any kind. An object of another kind or version is denied. A
 * subresource may have its own kind, as `scale` has `Scale`.
 */
export type AdmittedKinds = AnyKind | readonly AnyKind[] | "*";

type Each<Kinds> = Kinds extends readonly (infer K)[] ? K : Kinds;

type Received<K> = K extends AnyKind
  ? ReturnType<K["fromJson"]> & (K extends ResourceFacts ? { metadata: ObjectMeta } : unknown)
  : UntypedObject;

/** A built-in object has been through Go's structs, which supply its required fields. A custom one is as it was sent. */
type BeforeValidation<K, T> = K extends { toProtobuf: unknown }
  ? T
  : Pick<T, keyof T & ("apiVersion" | "kind" | "metadata")> & DeepPartial<T>;

type ReceivedDraft<K> = K extends AnyKind ? BeforeValidation<K, Received<K>> : UntypedObject;

type Returned<K> = K extends AnyKind ? BeforeValidation<K, ObjectOf<K>> : UntypedObject;

/** An object under review. It may have no name yet. */
export type Admitted<Kinds extends AdmittedKinds> = Received<Each<Kinds>>;

/**
 * An object in a mutating webhook. The server has not validated it yet, so any field of a custom kind may be missing.
 *
 * A built-in kind keeps its type, because the server fills in its required fields with zeros. The zero of a list is
 * `null`, as in a Pod without containers, which the server refuses afterwards.
 */
export type Unvalidated<Kinds extends AdmittedKinds> = ReceivedDraft<Each<Kinds>>;

/**
 * The server's request. `operation` tells which objects it has. For `CONNECT`, `object` holds the options, such as
 * `PodExecOptions`.
 */
export type Admission<T, Old = T> = Omit<AdmissionRequest, "operation" | "object" | "oldObject"> &
  Required<Pick<AdmissionRequest, "uid" | "userInfo" | "dryRun">> & {
    /** Aborts when the server has stopped waiting. */
    signal: AbortSignal;
  } & (
    | { operation: "CREATE" | "CONNECT"; readonly object: T; oldObject: undefined }
    | { operation: "UPDATE"; readonly object: T; oldObject: Old }
    | { operation: "DELETE"; readonly object: undefined; oldObject: Old }
  );

/** Decides on one request, by returning `allow()` or `deny()`. If it throws, the request is refused. */
export type AdmissionHandler<T, Replacement = never, Old = T> = (
  request: Admission<T, Old>,
) => Allowed<Replacement> | Denied | Promise<Allowed<Replacement> | Denied>;

type AnyHandler = AdmissionHandler<Fields, object>;

const objectsByOperation = new Map<unknown, ("object" | "oldObject")[]>([
  ["CREATE", ["object"]],
  ["CONNECT", ["object"]],
  ["UPDATE", ["object", "oldObject"]],
  ["DELETE", ["oldObject"]],
]);

function readAdmission(request: Fields, kinds: AdmittedKinds, signal: AbortSignal): Admission<Fields> {
  const names = objectsByOperation.get(request["operation"]);
  if (!names) throw new Refusal("the review's operation must be CREATE, UPDATE, DELETE or CONNECT");
  const admission: Fields = {
    userInfo: {},
    dryRun: false,
    ...request,
    object: undefined,
    oldObject: undefined,
    signal,
  };
  for (const name of names) {
    const object = request[name];
    if (!isRecord(object)) throw new Refusal(`the review has no ${name}`);
    if (kinds !== "*") kindOf(object, [kinds].flat());
    admission[name] = object;
  }
  return admission as Admission<Fields>;
}

async function judge(handle: AnyHandler, admission: Admission<Fields>): Promise<[AdmissionResponse, object?]> {
  const verdict = await handle(admission);
  if (typeof verdict?.allowed !== "boolean") throw new KubewireError("the handler must return allow() or deny()");
  const { allowed, warnings, auditAnnotations } = verdict;
  const response = { allowed, warnings, auditAnnotations, status: verdict.allowed ? undefined : verdict.status };
  // The encoder checks each value's type. A reply that the server cannot read may make it ignore the webhook.
  AdmissionReview.toProtobuf({ response });
  return [response, verdict.allowed ? verdict.object : undefined];
}

async function validate(handle: AnyHandler, admission: Admission<Fields>): Promise<AdmissionResponse> {
  const [response, replacement] = await judge(handle, admission);
  if (replacement) throw new KubewireError("only a mutating webhook can change the object, and not on DELETE");
  return response;
}

async function mutate(
  handle: AnyHandler,
  admission: Admission<Fields>,
  kinds: AdmittedKinds,
): Promise<AdmissionResponse> {
  const before = admission.object;
  if (!before) return validate(handle, admission);
  const restoreDigits = rememberDigits(before, admission.oldObject);
  const draft = { ...admission, object: clone(before) };
  const [response, replacement = draft.object] = await judge(handle, draft);
  if (!response.allowed) return response;
  if (!isRecord(replacement)) throw new KubewireError("allow({ object }) takes the whole changed object");
  const changed = restoreDigits({ apiVersion: before["apiVersion"], kind: before["kind"], ...replacement });
  // Through JSON, so that the patch has what the codec would send: no `undefined`, and times in the server's form.
  const kind = kinds === "*" ? undefined : kindOf(before, [kinds].flat());
  const json = kind ? kind.toJson(changed as never) : stringifyJson(changed);
  const patch = jsonPatch(before, parseJson(json) as object);
  if (!patch) return response;
  // This refuses what a handler copied from a newer server's protobuf, which the server would drop silently.
  const bytes = new TextEncoder().encode(refuseIfNeedsProtobuf(kind ?? {}, patch, "a patch is JSON"));
  return { ...response, patchType: "JSONPatch", patch: toBase64(bytes, 0, bytes.length) };
}

function serveAdmission(
  type: "validating" | "mutating",
  kinds: AdmittedKinds,
  decide: (admission: Admission<Fields>) => Promise<AdmissionResponse>,
  options: WebhookOptions,
): Webhook {
  if (kinds !== "*" && ![kinds].flat().every((kind) => typeof kind?.is === "function")) {
    throw new KubewireError('expected a kind such as Pod, an array of kinds, or "*"');
  }
  return serveReviews(
    {
      purpose: { type, kinds: kinds === "*" ? kinds : [kinds].flat() },
      apiVersion: AdmissionReview.apiVersion,
      kind: AdmissionReview.kind,
      // Two objects of 3 MiB, which JSON can make larger.
      defaultMaxBytes: 16 * 2 ** 20,
      respond: (request, signal) => decide(readAdmission(request, kinds, signal)),
      refuse: (message, code) => deny(message, { code }),
    },
    options,
  );
}

/** Admits a request only if the handler returns `allow()`. */
export function createValidatingWebhook<const Kinds extends AdmittedKinds>(
  kinds: Kinds,
  handle: AdmissionHandler<Admitted<Kinds>>,
  options: WebhookOptions = {},
): Webhook {
  return serveAdmission("validating", kinds, (admission) => validate(handle as AnyHandler, admission), options);
}

/**
 * The handler edits `object` and returns `allow()`, or returns `allow({ object })`. The difference is sent as a patch.
 *
 * An integer past 2^53 passes through unrounded, even if the handler moves it to another field. If two such integers in
 * one object round to the same number, moving one fails the review. Copy it with `getInt64` and `setInt64` instead.
 */
export function createMutatingWebhook<const Kinds extends AdmittedKinds>(
  kinds: Kinds,
  handle: AdmissionHandler<Unvalidated<Kinds>, NoInfer<Returned<Each<Kinds>>>, Admitted<Kinds>>,
  options: WebhookOptions = {},
): Webhook {
  return serveAdmission("mutating", kinds, (admission) => mutate(handle as AnyHandler, admission, kinds), options);
}

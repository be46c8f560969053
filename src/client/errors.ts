import type { Status } from "kubewire/meta/v1";
import { KubewireError } from "kubewire/runtime";
import type { StoredObject } from "../core/objects/object-types.js";
import { ConfigError } from "../core/input/urls.js";
import { backoffMs } from "../core/async/timing.js";

/** The server refused a request. */
export class ApiError extends KubewireError {
  override name = "ApiError";
  /** The HTTP status code. */
  readonly code: number;
  /** The Status's reason, such as `NotFound`; empty if the server gave none. */
  readonly reason: string;
  /** The server's Status, or one made from a reply that held none. */
  readonly status: Status;
  /** How long the server asked the client to wait. */
  readonly retryAfterSeconds: number | undefined;

  constructor(status: Status, request: string, retryAfterSeconds = status.details?.retryAfterSeconds) {
    super(`${status.message || "the request failed"} (${[status.code, status.reason].join(" ").trim()}, ${request})`);
    this.code = status.code ?? 500;
    this.reason = status.reason ?? "";
    this.status = status;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** A watch or a paged list cannot go on from where it was (410). List again. */
export class ExpiredError extends ApiError {
  override name = "ExpiredError";
}

/** No whole reply arrived. A write may or may not have happened. */
export class ConnectionError extends KubewireError {
  override name = "ConnectionError";
  /** `ETIMEDOUT`, or the transport's code, such as `ECONNREFUSED`. */
  readonly code: string | undefined;

  constructor(message: string, code?: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** An object of a manifest that did not become ready in time. */
export interface NotReady {
  /** The group and version, such as `apps/v1`. */
  apiVersion: string;
  /** The name of its kind, such as `Deployment`. */
  kind: string;
  /** The object's name. */
  name: string;
  /** Undefined for a cluster-scoped object. */
  namespace: string | undefined;
  /** What it was waiting for, such as "1 of 3 pods are available". */
  reason: string;
}

/** The time passed before an object met a condition, or before it was gone. */
export class WaitTimeoutError extends KubewireError {
  override name = "WaitTimeoutError";
  /** The object as it was last seen, if it existed then. Logging the error leaves it out, since it may be a Secret. */
  declare readonly lastSeen: StoredObject | undefined;
  /** From `applyManifest`, every object that was not ready; `lastSeen` is the first. Empty for other waits. */
  readonly notReady: NotReady[];

  constructor(message: string, lastSeen: StoredObject | undefined, notReady: NotReady[] = []) {
    super(message);
    this.notReady = notReady;
    Object.defineProperty(this, "lastSeen", { value: lastSeen });
  }
}

/** A rollout will not finish by itself, or an object will not become ready. */
export class RolloutError extends KubewireError {
  override name = "RolloutError";
}

export function errorFromStatus(status: Status, request: string, retryAfterSeconds?: number): ApiError {
  return new (status.code === 410 ? ExpiredError : ApiError)(status, request, retryAfterSeconds);
}

/** Wraps what a transport threw. `fetch` keeps the telling error in `cause`. */
export function connectionFailure(thrown: unknown, request: string): KubewireError {
  if (thrown instanceof KubewireError) return thrown;
  const { message, code } = Object((thrown as Error | undefined)?.cause ?? thrown) as Error & { code?: unknown };
  const text = `${message || code || "the connection failed"} (${request})`;
  return new ConnectionError(text, typeof code === "string" ? code : undefined, { cause: thrown });
}

const hasCode = (error: unknown, code: number): error is ApiError => error instanceof ApiError && error.code === code;

/** Whether the server did not accept the credentials (401). */
export const isUnauthorized = (error: unknown): error is ApiError & { code: 401 } => hasCode(error, 401);
/** Whether the user lacks the permission, or an admission rule refused the request (403). */
export const isForbidden = (error: unknown): error is ApiError & { code: 403 } => hasCode(error, 403);
/** Whether the object, its namespace or its kind does not exist (404). */
export const isNotFound = (error: unknown): error is ApiError & { code: 404 } => hasCode(error, 404);
/** Whether the object failed the server's validation (422). `status.details.causes` names the fields. */
export const isInvalid = (error: unknown): error is ApiError & { code: 422 } => hasCode(error, 422);
/** Whether the server is throttling the client, or a disruption budget forbids an eviction (429). */
export const isTooManyRequests = (error: unknown): error is ApiError & { code: 429 } => hasCode(error, 429);
/** Whether a watch or a paged list cannot go on from where it was (410). List again. */
export const isExpired = (error: unknown): error is ExpiredError & { code: 410 } => hasCode(error, 410);

/** Whether a create failed because an object of that name exists (409). */
export const isAlreadyExists = (error: unknown): error is ApiError & { reason: "AlreadyExists" } =>
  hasCode(error, 409) && error.reason === "AlreadyExists";

/**
 * Whether the object changed since it was read, a precondition failed, or another manager owns an applied field (409).
 */
export const isConflict = (error: unknown): error is ApiError & { reason: "Conflict" } =>
  hasCode(error, 409) && !isAlreadyExists(error);

/** Whether the server's TLS certificate was refused. */
export const isUntrusted = (error: unknown): boolean =>
  error instanceof ConnectionError && /CERT|^ERR_(TLS|OSSL)|^UNABLE_TO/.test(error.code ?? "");

/** Whether waiting may help: throttling, a server fault, or a network fault other than a refused certificate or tunnel. */
export function isTransient(error: unknown): boolean {
  // The source of the credentials, such as an OIDC issuer, may be what is busy or down.
  if (error instanceof ConfigError) return isTransient(error.cause);
  if (error instanceof ConnectionError) return !isUntrusted(error) && error.code !== "ERR_PROXY_REFUSED";
  return error instanceof ApiError && (error.code === 429 || (error.code >= 500 && error.code !== 501));
}

/** How long to wait after the `attempt`th failure in a row: never less than the server asks. */
export function delayAfter(error: unknown, attempt: number): number {
  const refusal = error instanceof ConfigError ? error.cause : error;
  return Math.max(refusal instanceof ApiError ? (refusal.retryAfterSeconds ?? 0) * 1000 : 0, backoffMs(attempt));
}

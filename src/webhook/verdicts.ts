import type { Status } from "kubewire/meta/v1";

/** What a handler may add to either verdict. */
export interface Remarks {
  /** Shown to whoever made the request. */
  warnings?: string[] | undefined;
  /** Written to the audit log, with the webhook's name before each key. */
  auditAnnotations?: Record<string, string> | undefined;
}

/** The result of `allow`. */
export interface Allowed<T = never> extends Remarks {
  /** True, which tells this result from that of `deny`. */
  allowed: true;
  /** In a mutating webhook, the object to store in place of the request's. */
  object?: T | undefined;
}

/** The result of `deny`. */
export interface Denied extends Remarks {
  /** False, which tells this result from that of `allow`. */
  allowed: false;
  /** The error that the client gets. */
  status: Status;
}

/** Admits the request. In a mutating webhook, `object` replaces the request's object. */
export const allow = <T = never>(details: Remarks & { object?: T } = {}): Allowed<T> => ({ ...details, allowed: true });

/** Refuses the request. The message reaches whoever made the request, by default as 403 Forbidden. */
export function deny(
  message: string,
  { code = 403, reason, details, ...remarks }: Remarks & Pick<Status, "code" | "reason" | "details"> = {},
): Denied {
  reason ??= { 400: "BadRequest", 403: "Forbidden", 422: "Invalid", 500: "InternalError" }[code];
  return { ...remarks, allowed: false, status: { status: "Failure", message, code, reason, details } };
}

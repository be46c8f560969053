import type { Status } from "kubewire/meta/v1";

export interface Remarks {
  /** Shown to whoever made the request. */
  warnings?: string[] | undefined;
  auditAnnotations?: Record<string, string> | undefined;
}

export interface Allowed<T = never> extends Remarks {
  allowed: true;
  /** In a mutating webhook, the object to store in place of the request's. */
  object?: T | undefined;
}

export interface Denied extends Remarks {
  allowed: false;
  status: Status;
}

export const allow = <T = never>(details: Remarks & { object?: T } = {}): Allowed<T> => ({ ...details, allowed: true });

/** The message reaches whoever made the request, by default as 403 Forbidden. */
export function deny(
  message: string,
  { code = 403, reason, details, ...remarks }: Remarks & Pick<Status, "code" | "reason" | "details"> = {},
): Denied {
  reason ??= { 400: "BadRequest", 403: "Forbidden", 422: "Invalid", 500: "InternalError" }[code];
  return { ...remarks, allowed: false, status: { status: "Failure", message, code, reason, details } };
}

import { KubewireError, typeName, type ResourceFacts } from "kubewire/runtime";

export const json = "application/json";
export const protobuf = "application/vnd.kubernetes.protobuf";

export type Query = Record<string, string | number | boolean | null | undefined>;

export interface Body {
  contentType: string;
  content: string | Uint8Array<ArrayBuffer>;
  /** The object has a key that the bindings lack. */
  hasUnknownKey?: boolean;
  /** Another body to send, if this one was refused for nothing that the user meant. */
  instead?(refusal: unknown): Body | undefined;
}

export interface ApiRequest {
  method: string;
  path: string;
  query?: Query;
  accept: string;
  body?: Body;
}

/** The server decodes a path before it routes it, so escaping cannot make these safe. */
export function segment(what: string, value: unknown): string {
  if (typeof value !== "string") throw new KubewireError(`${what} must be a string, got ${typeName(value)}`);
  if (/^\.{0,2}$|[/%\p{Surrogate}]/u.test(value)) {
    throw new KubewireError(
      `${what} ${JSON.stringify(value)} is invalid: it may not be empty, "." or "..", or hold "/" or "%"`,
    );
  }
  return encodeURIComponent(value);
}

export function collectionPath({ group, version, plural }: ResourceFacts, namespace: string | undefined): string {
  const root = group ? `/apis/${segment("the group", group)}` : "/api";
  const scope = namespace === undefined ? "" : `/namespaces/${segment("the namespace", namespace)}`;
  return `${root}/${segment("the version", version)}${scope}/${segment("the resource", plural)}`;
}

export function pathWithQuery({ path, query }: ApiRequest): string {
  const parameters = new URLSearchParams();
  for (const name in query) if (query[name] != null && query[name] !== "") parameters.set(name, `${query[name]}`);
  const text = parameters.toString();
  return text ? `${path}${path.includes("?") ? "&" : "?"}${text}` : path;
}

/** Names a request in errors. */
export const describe = ({ method, path }: ApiRequest): string => `${method} ${path}`;

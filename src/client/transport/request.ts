import { KubewireError, toBase64, typeName, type ResourceFacts } from "kubewire/runtime";
import type { Lane } from "../../core/async/lanes.js";

export const json = "application/json";
export const protobuf = "application/vnd.kubernetes.protobuf";

/** Base64 in the alphabet for URLs, without padding. */
export const toBase64Url = (bytes: Uint8Array): string =>
  toBase64(bytes, 0, bytes.length).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/** An array repeats its parameter. Any other value is left out if it is empty. */
export type Query = Record<string, string | number | boolean | readonly string[] | null | undefined>;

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
  /** Further headers, with names in lower case. */
  headers?: [string, string][];
  /** Makes this the handshake of a WebSocket with one of these subprotocols. */
  protocols?: string[];
  lane?: Lane | undefined;
  /** The reply is another server's, whatever its status. Only a Kubernetes Status is a refusal. */
  isProxied?: boolean;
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
  for (const [name, value] of Object.entries(query ?? {})) {
    if (Array.isArray(value)) for (const each of value) parameters.append(name, each);
    else if (value != null && value !== "") parameters.set(name, `${value}`);
  }
  const text = parameters.toString();
  return text ? `${path}${path.includes("?") ? "&" : "?"}${text}` : path;
}

/** Names a request in errors. */
export const describe = ({ method, path }: ApiRequest): string => `${method} ${path}`;

// Requests whose method, path, headers and body are the caller's: to the API server, or through it.
import { KubewireError, parseJson, stringifyJson } from "kubewire/runtime";
import { headerValue } from "../config/credentials.js";
import type { FetchReply } from "../config/settings.js";
import { isJson, readReply } from "../transport/replies.js";
import { json, segment, type ApiRequest, type Body } from "../transport/request.js";
import type { Session } from "../transport/session.js";
import type { Proxier } from "./handle-types.js";
import type { ProxyOptions, RawOptions, RequestOptions } from "./options.js";
import { subresourceTarget } from "./subresources.js";
import { objectPath, type Target } from "./target.js";

const isToken = (text: unknown): boolean => typeof text === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(text);

/** These belong to the connection, or say who the client is. */
const ownHeaders =
  /^(authorization|connection|content-length|host|http2-settings|keep-alive|proxy-.*|te|transfer-encoding|upgrade)$/;

function headerList(headers: RawOptions["headers"] = {}): [string, string][] {
  // A `Headers` or a `Map` has no entries of its own, and would be sent as none.
  const entries =
    Symbol.iterator in headers ? [...(headers as unknown as Map<string, string>)] : Object.entries(headers);
  return entries.flatMap(([givenName, values = []]) => {
    const name = givenName.toLowerCase();
    if (!isToken(name)) throw new KubewireError("a header's name may hold only letters, digits and signs such as -");
    if (ownHeaders.test(name)) throw new KubewireError(`the header ${name} is set by the client`);
    return [values]
      .flat()
      .map((value): [string, string] => [name, value === "" ? "" : headerValue(`the header ${name}`, value)]);
  });
}

function bodyOf(body: unknown, contentType: string | undefined): Body | undefined {
  if (body === undefined) return undefined;
  if (body instanceof ArrayBuffer) body = new Uint8Array(body);
  if (body instanceof Uint8Array) {
    return { contentType: contentType ?? "application/octet-stream", content: body as Uint8Array<ArrayBuffer> };
  }
  const content = typeof body === "string" && contentType ? body : stringifyJson(body);
  return { contentType: contentType ?? json, content };
}

function rawRequest(path: string, options: RawOptions, accept: string, textType?: string): ApiRequest {
  const { method = "GET", query, body, contentType } = options;
  if (!isToken(method) || /^connect$/i.test(method))
    throw new KubewireError(`cannot send the method ${JSON.stringify(method)}`);
  const headers = headerList(options.headers);
  const take = (name: string): string | undefined => {
    const index = headers.findIndex(([other]) => other === name);
    return index < 0 ? undefined : headers.splice(index, 1)[0]![1];
  };
  const namedType = take("content-type") ?? (contentType && headerValue("the content type", contentType));
  return {
    method: method.toUpperCase(),
    path,
    query,
    accept: take("accept") ?? accept,
    headers,
    body: bodyOf(body, namedType ?? (typeof body === "string" ? textType : undefined)),
  };
}

function checkAbsolute(path: string): void {
  if (typeof path !== "string" || !path.startsWith("/"))
    throw new KubewireError(`the path ${JSON.stringify(path)} must start with "/"`);
}

/** A raw request has no kind that could tell its lane, only the caller's path. */
const leasePath = /^\/apis\/coordination\.k8s\.io\/v1\/namespaces\/[^/]+\/leases\//;

export async function requestPath(session: Session, path: string, options: RequestOptions): Promise<unknown> {
  checkAbsolute(path);
  const lane = leasePath.test(path) ? "lease" : undefined;
  return session.send({ ...rawRequest(path, options, `${json},*/*`), lane }, options, ({ contentType, bytes }) => {
    if (options.as === "bytes") return bytes;
    return isJson(contentType) && bytes.length > 0 ? parseJson(bytes) : new TextDecoder().decode(bytes);
  });
}

/** A URL parser resolves `..`, takes `\` for `/` and drops tabs, which would lead the request out of the proxy. */
function pathBelowProxy(path: string): string {
  checkAbsolute(path);
  if (/(\/|%2f)(\.|%2e){1,2}(\/|%2f|$)/i.test(path.split("?")[0]!))
    throw new KubewireError(`the path ${JSON.stringify(path)} may not hold "." or ".."`);
  return path.replace(/[\p{Cc} #\\]/gu, encodeURIComponent);
}

/** The reverse of `SplitSchemeNamePort` in apimachinery's pkg/util/net/port_split.go. */
function proxiedName(name: string, { scheme, port }: ProxyOptions): string {
  segment("the name", name);
  if (name.includes(":")) throw new KubewireError('the name may not hold ":"; give the options port and scheme');
  if (port !== undefined && !/^[a-z\d-]+$/.test(`${port}`))
    throw new KubewireError(`the port must be a number or a port's name, got ${JSON.stringify(port)}`);
  if (scheme) return `${scheme}:${name}:${port ?? ""}`;
  return port === undefined ? name : `${name}:${port}`;
}

function responseOf({ status, headers: given }: FetchReply, bytes: Uint8Array): Response {
  const headers = new Headers();
  given.forEach?.((value, name) => headers.append(name, value));
  // The transport has unpacked the body.
  if (headers.get("content-encoding") === "gzip")
    for (const name of ["encoding", "length"]) headers.delete(`content-${name}`);
  return new Response(bytes.length > 0 ? (bytes as Uint8Array<ArrayBuffer>) : null, { status, headers });
}

export const proxyVerb = (target: Target): Proxier => ({
  async proxy(name, path, options = {}) {
    const root = objectPath(subresourceTarget(target, "proxy"), proxiedName(name, options));
    const request = rawRequest(root + pathBelowProxy(path), options, "*/*", "text/plain; charset=utf-8");
    return target.session.receive({ ...request, isProxied: true }, options, async (read, contentType, head) =>
      responseOf(head, (await readReply(read, contentType)).bytes),
    );
  },
});

import type { ReadChunk } from "../../core/streams/chunks.js";
import { listBatches } from "../../core/streams/list-batches.js";
import type { ObjectList, StoredObject } from "../../core/objects/object-types.js";
import { checkCount } from "../../core/input/options.js";
import { selectorQuery } from "../../core/objects/selectors.js";
import { isExpired } from "../errors.js";
import { decodeObject, isProtobuf, limited } from "../transport/replies.js";
import { collectionPath, type ApiRequest } from "../transport/request.js";
import type { ListOptions, PageOptions } from "./options.js";
import type { Target } from "./target.js";
import type { View } from "./view.js";

type Page = ObjectList<StoredObject>;

/** Decodes one page in parts, while it arrives. */
export async function* pageParts({ list }: View, read: ReadChunk, contentType: string): AsyncGenerator<Page, void> {
  for await (const bytes of listBatches(limited(read, contentType), isProtobuf(contentType) ? "protobuf" : "json"))
    yield decodeObject(list, { contentType, bytes }) as Page;
}

async function readPage(view: View, read: ReadChunk, contentType: string): Promise<Page> {
  const parts: Page[] = [];
  for await (const part of pageParts(view, read, contentType)) parts.push(part);
  // The page's own fields come before the items or after them, so any part may have them.
  const metadata = Object.assign({}, ...parts.map((part) => part.metadata));
  return { ...parts[0]!, ...parts.at(-1), metadata, items: parts.flatMap((part) => part.items) };
}

/** The request for one page. `token` is the `continue` of the page before. */
export function pageRequest({ view, resource, namespace }: Target, options: PageOptions, token?: string): ApiRequest {
  const { pageSize, resourceVersion, resourceVersionMatch } = options;
  // A continue token holds the version, and the server refuses a request that names one as well.
  const position = token ? { continue: token } : { resourceVersion, resourceVersionMatch };
  const query = { ...selectorQuery(options), limit: pageSize, ...position };
  return { method: "GET", path: collectionPath(resource, namespace), query, accept: view.acceptList, lane: "list" };
}

export async function* listPages(target: Target, options: PageOptions): AsyncGenerator<Page, void> {
  const { session, view } = target;
  if (options.pageSize !== undefined) checkCount("pageSize", options.pageSize);
  let token = options.continue;
  do {
    const request = pageRequest(target, options, token);
    const page = await session.receive(request, options, (read, contentType) => readPage(view, read, contentType));
    token = page.metadata?.continue;
    yield page;
  } while (token);
}

/**
 * The pages of one consistent list. If the list expires halfway, one unpaged list follows, and its `isFirst` tells the
 * caller to discard the earlier pages. Mirrors `ListPager.list` in client-go's tools/pager/pager.go.
 */
export async function* consistentPages(
  target: Target,
  options: ListOptions,
): AsyncGenerator<{ page: Page; isFirst: boolean }, void> {
  let count = 0;
  try {
    for await (const page of listPages(target, options)) yield { page, isFirst: count++ === 0 };
  } catch (error) {
    if (!isExpired(error) || count === 0 || !options.pageSize) throw error;
    yield* consistentPages(target, { ...options, pageSize: undefined });
  }
}

export async function listAll(target: Target, options: ListOptions): Promise<Page> {
  const pages: Page[] = [];
  for await (const { page, isFirst } of consistentPages(target, options))
    pages.splice(isFirst ? 0 : pages.length, Infinity, page);
  return pages.length === 1 ? pages[0]! : { ...pages.at(-1)!, items: pages.flatMap((page) => page.items) };
}

import { listBatches } from "kubewire/runtime";
import type { ReadChunk } from "../../core/streams/chunks.js";
import type { ObjectList, StoredObject } from "../../core/objects/object-types.js";
import { checkCount } from "../../core/input/options.js";
import { selectorQuery } from "../../core/objects/selectors.js";
import { isExpired } from "../errors.js";
import { decodeObject, isProtobuf, limited, readReply } from "../transport/replies.js";
import { collectionPath } from "../transport/request.js";
import type { ListOptions, PageOptions } from "./options.js";
import type { Target } from "./target.js";
import type { View } from "./view.js";

type Page = ObjectList<StoredObject>;

/** A protobuf list is decoded while it arrives. */
async function readPage({ list }: View, read: ReadChunk, contentType: string): Promise<Page> {
  if (!isProtobuf(contentType)) return decodeObject(list, await readReply(read, contentType)) as Page;
  const lists: Page[] = [];
  for await (const bytes of listBatches(limited(read, contentType)))
    lists.push(decodeObject(list, { contentType, bytes }) as Page);
  const metadata = Object.assign({}, ...lists.map((list) => list.metadata));
  return { ...lists[0]!, metadata, items: lists.flatMap((list) => list.items) };
}

export async function* listPages(
  { session, view, resource, namespace }: Target,
  options: PageOptions,
): AsyncGenerator<Page, void> {
  const { pageSize, resourceVersion, resourceVersionMatch } = options;
  if (pageSize !== undefined) checkCount("pageSize", pageSize);
  const path = collectionPath(resource, namespace);
  let token = options.continue;
  do {
    // A continue token holds the version, and the server refuses a request that names one as well.
    const position = token ? { continue: token } : { resourceVersion, resourceVersionMatch };
    const query = { ...selectorQuery(options), limit: pageSize, ...position };
    const request = { method: "GET", path, query, accept: view.acceptList, lane: "list" } as const;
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

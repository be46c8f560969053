import { adoptJson, DecodeError, isRecord, listBatches, parseJson } from "kubewire/runtime";
import { readAll, type ReadChunk } from "../../core/chunks.js";
import type { ObjectList, StoredObject } from "../../core/object-types.js";
import { checkCount } from "../../core/options.js";
import { selectorQuery } from "../../core/selectors.js";
import { isExpired } from "../errors.js";
import { decodeObject, isProtobuf, limited, type Reply } from "../transport/replies.js";
import { collectionPath } from "../transport/request.js";
import type { ListOptions, PageOptions } from "./options.js";
import type { Target, View } from "./target.js";

type Page = ObjectList<StoredObject>;

/** Custom kinds need no list kind: their lists are JSON, and each item is checked. */
function decodeList({ kind, listKind }: View, reply: Reply): Page {
  const fromJson = (bytes: Uint8Array): object => {
    const value = parseJson(bytes);
    if (isRecord(value) && "items" in value && Array.isArray((value["items"] ??= []))) return value;
    throw new DecodeError(`expected a list of ${kind.kind}`);
  };
  const list = decodeObject<object>({ ...listKind, fromJson }, reply) as ObjectList<object>;
  for (const item of list.items) adoptJson(kind, item);
  return list as Page;
}

export async function readList(view: View, read: ReadChunk, contentType: string): Promise<Page> {
  if (!isProtobuf(contentType)) return decodeList(view, { contentType, bytes: await readAll(limited(read)) });
  const lists: Page[] = [];
  for await (const bytes of listBatches(limited(read))) lists.push(decodeList(view, { contentType, bytes }));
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
    // A token names its version, and the server refuses a second one.
    const position = token ? { continue: token } : { resourceVersion, resourceVersionMatch };
    const query = { ...selectorQuery(options), limit: pageSize, ...position };
    const request = { method: "GET", path, query, accept: view.acceptList };
    const page = await session.receive(request, options, (read, contentType) => readList(view, read, contentType));
    token = page.metadata?.continue;
    yield page;
  } while (token);
}

/**
 * The pages of one moment; `isFirst` voids those before it. If the server forgets that moment, one unpaged list follows,
 * which cannot expire halfway. Mirrors `ListPager.list` in client-go's tools/pager/pager.go.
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

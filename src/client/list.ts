import { KubewireError } from "../runtime/errors.js";
import { isExpired } from "./errors.js";
import type { ObjectList, StoredObject } from "./objects.js";
import type { ListOptions, PageOptions } from "./options.js";
import { readList } from "./replies.js";
import { selectorQuery } from "./selectors.js";
import type { Session } from "./session.js";
import type { View } from "./view.js";

export interface Collection {
  session: Session;
  path: string;
  view: View;
}

type Page = ObjectList<StoredObject>;

export async function* listPages(
  { session, path, view }: Collection,
  options: PageOptions,
): AsyncGenerator<Page, void> {
  const { pageSize, resourceVersion, resourceVersionMatch } = options;
  if (pageSize !== undefined && !(Number.isSafeInteger(pageSize) && pageSize > 0)) {
    throw new KubewireError(`pageSize must be a whole number above 0, got ${pageSize}`);
  }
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

export async function listAll(collection: Collection, options: ListOptions): Promise<Page> {
  const pages: Page[] = [];
  try {
    for await (const page of listPages(collection, options)) pages.push(page);
  } catch (error) {
    if (!isExpired(error) || pages.length === 0 || !options.pageSize) throw error;
    // Pages from two moments would not be a list; one request cannot expire halfway.
    return listAll(collection, { ...options, pageSize: undefined });
  }
  return pages.length === 1 ? pages[0]! : { ...pages.at(-1)!, items: pages.flatMap((page) => page.items) };
}

import type { Webhook } from "./review.js";

/** One handler for several webhooks, by exact path. Any other path gets 404. */
export function routeWebhooks(
  routes: Record<`/${string}`, (request: Request) => Response | Promise<Response>>,
): Webhook {
  const byPath = new Map(Object.entries(routes));
  return async (request) =>
    byPath.get(new URL(request.url).pathname)?.(request) ?? new Response("no webhook has this path", { status: 404 });
}

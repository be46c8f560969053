// The exchange that admission and conversion share: a review comes in, and one with the same uid goes back.
import { DecodeError, isRecord, KubewireError, parseJson, stringifyJson, type Fields } from "kubewire/runtime";
import { chunkReader } from "../core/streams/chunks.js";
import type { AnyKind } from "../core/objects/object-types.js";
import { callSafely } from "../core/input/options.js";

/**
 * Answers the API server's HTTP request, which must be a `v1` review. It needs no Node built-in.
 *
 * It never rejects. If a handler throws, or a review is malformed, too long or nested deeper than 500 levels, the
 * answer is a refusal. A refusal is a proper review, so it holds even under `failurePolicy: Ignore`.
 *
 * If no uid can be read from a bad review, the answer is HTTP 400 or 413. Anything but a POST gets 405, and anything
 * but JSON gets 415.
 */
export type Webhook = (request: Request) => Promise<Response>;

/** The last argument of each `create…Webhook`. */
export interface WebhookOptions {
  /**
   * A longer review is refused. The default is 16 MiB for admission. It is 128 MiB for conversion, where one review
   * holds a whole list.
   */
  maxBytes?: number | undefined;
  /** Gets what a handler threw, which the reply does not show. By default it is printed. */
  onError?(error: unknown): void;
}

/** A failure whose message may be shown to the server, and so to its users. */
export class Refusal extends KubewireError {
  readonly code: number;

  constructor(message: string, code = 400) {
    super(message);
    this.code = code;
  }
}

/** What a webhook is for, from which a manager registers it. */
export interface Purpose {
  type: "validating" | "mutating" | "conversion";
  kinds: readonly AnyKind[] | "*";
}

export interface Protocol {
  purpose: Purpose;
  apiVersion: string;
  kind: string;
  defaultMaxBytes: number;
  /** The review's `response`, but for its uid. */
  respond(request: Fields, signal: AbortSignal): Promise<object>;
  refuse(message: string, code: number): object;
}

/** How the API server starts every review. */
const opening = /^\{"kind":"\w+","apiVersion":"[\w./]+","request":\{"uid":"([\w-]+)"/;

async function readUpTo(maxBytes: number, { body }: Request): Promise<{ text: string; isWhole: boolean }> {
  const read = chunkReader(body);
  const decoder = new TextDecoder();
  let text = "";
  for (let length = 0, chunk; (chunk = await read());) {
    text += decoder.decode(chunk, { stream: true });
    if ((length += chunk.length) > maxBytes) return { text, isWhole: false };
  }
  return { text: text + decoder.decode(), isWhole: true };
}

function parseRequest(text: string, { apiVersion, kind }: Protocol): Fields & { uid: string } {
  let review: unknown;
  try {
    review = parseJson(text);
  } catch (error) {
    throw error instanceof DecodeError ? new Refusal(`the review cannot be read: ${error.message}`) : error;
  }
  if (!isRecord(review) || review["apiVersion"] !== apiVersion || review["kind"] !== kind) {
    throw new Refusal(`the body must be of the kind ${kind}, in ${apiVersion}`);
  }
  const { request } = review;
  if (isRecord(request) && typeof request["uid"] === "string" && request["uid"])
    return request as Fields & { uid: string };
  throw new Refusal("the review has no request with a uid");
}

const printError = (error: unknown): void => console.error("kubewire: a webhook failed:", error);

const purposes = /* @__PURE__ */ new WeakMap<object, Purpose>();

/** Undefined for a function that kubewire did not make. */
export const purposeOf = (webhook: object): Purpose | undefined => purposes.get(webhook);

export function serveReviews(protocol: Protocol, options: WebhookOptions): Webhook {
  const { apiVersion, kind } = protocol;
  const { maxBytes = protocol.defaultMaxBytes, onError = printError } = options;
  if (!(maxBytes > 0)) throw new KubewireError(`maxBytes must be above 0, got ${maxBytes}`);
  const answer = (uid: string, response: object): Response =>
    new Response(stringifyJson({ apiVersion, kind, response: { uid, ...response } }), {
      headers: { "content-type": "application/json" },
    });

  const webhook: Webhook = async (http) => {
    if (http.method !== "POST") return new Response("expected POST", { status: 405, headers: { allow: "POST" } });
    if (!/^application\/json\s*(;|$)/i.test(http.headers.get("content-type") ?? "")) {
      return new Response("expected application/json", { status: 415 });
    }
    let uid: string | undefined;
    try {
      const { text, isWhole } = await readUpTo(maxBytes, http).catch(() => {
        throw new Refusal("the review was cut off");
      });
      // Under `failurePolicy: Ignore` an HTTP error admits, so an object too large or deep to read needs an answer too.
      uid = opening.exec(text)?.[1];
      if (!isWhole) throw new Refusal(`the review is longer than ${maxBytes} bytes`, 413);
      const request = parseRequest(text, protocol);
      uid = request.uid;
      return answer(uid, await protocol.respond(request, http.signal));
    } catch (error) {
      if (!(error instanceof Refusal)) callSafely(() => onError(error));
      const { message, code } = error instanceof Refusal ? error : new Refusal("the webhook failed; see its log", 500);
      return uid ? answer(uid, protocol.refuse(message, code)) : new Response(message, { status: code });
    }
  };
  purposes.set(webhook, protocol.purpose);
  return webhook;
}

/** Which of the kinds an object from a review has. Any other means that the webhook is registered wrongly. */
export function kindOf(object: unknown, kinds: readonly AnyKind[]): AnyKind {
  const found = kinds.find((kind) => kind.is(object));
  if (found) return found;
  const { apiVersion, kind } = isRecord(object) ? object : { apiVersion: undefined, kind: undefined };
  const got = typeof apiVersion === "string" && typeof kind === "string" && `${apiVersion} ${kind}`.slice(0, 200);
  const expected = kinds.map((each) => `${each.apiVersion} ${each.kind}`).join(" or ");
  throw new Refusal(`this webhook takes ${expected}, but got ${got || "an object of no kind"}`);
}

/** One handler for several webhooks, by exact path. Any other path gets 404. */
export function routeWebhooks(
  routes: Record<`/${string}`, (request: Request) => Response | Promise<Response>>,
): Webhook {
  const byPath = new Map(Object.entries(routes));
  return async (request) =>
    byPath.get(new URL(request.url).pathname)?.(request) ?? new Response("no webhook has this path", { status: 404 });
}

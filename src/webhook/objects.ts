import { isRecord } from "../runtime/objects.js";
import type { KindFacts } from "../runtime/types.js";
import { Refusal } from "./review.js";

/** Any kind, built-in or generated from a CRD. */
export type AnyKind = KindFacts & {
  is(value: unknown): boolean;
  toJson(object: never): string;
  fromJson(json: string | Uint8Array): object;
};

/** Which of the kinds an object from a review has. Any other means that the webhook is registered wrongly. */
export function kindOf(object: unknown, kinds: readonly AnyKind[]): AnyKind {
  const found = kinds.find((kind) => kind.is(object));
  if (found) return found;
  const { apiVersion, kind } = isRecord(object) ? object : { apiVersion: undefined, kind: undefined };
  const got = typeof apiVersion === "string" && typeof kind === "string" && `${apiVersion} ${kind}`.slice(0, 200);
  const expected = kinds.map((each) => `${each.apiVersion} ${each.kind}`).join(" or ");
  throw new Refusal(`this webhook takes ${expected}, but got ${got || "an object of no kind"}`);
}

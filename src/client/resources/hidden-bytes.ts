// A string in a built-in object can hold bytes that are not UTF-8. JSON shows each as U+FFFD, so an object that was read
// as JSON and is written back would change them.
import { EncodeError, jsonText } from "kubewire/runtime";
import { isForbidden, isNotFound } from "../errors.js";
import { isJson, type Reply } from "../transport/replies.js";
import { json, type ApiRequest } from "../transport/request.js";
import type { CallOptions, Session } from "../transport/session.js";

/** Go's JSON shows a byte that is not UTF-8 as an escaped U+FFFD, and a real U+FFFD as itself. */
const hidesBytes = ({ contentType, bytes }: Reply): boolean =>
  isJson(contentType) && /(?<!\\)(?:\\\\)*\\ufffd/.test(jsonText(bytes));

/** Whether a request sends a whole object as JSON, with a U+FFFD that may stand for such a byte. */
export const mayChangeBytes = ({ method, body }: Pick<ApiRequest, "method" | "body">): boolean =>
  typeof body?.content === "string" &&
  (method === "PUT" || body.contentType.includes("apply-patch")) &&
  body.content.includes("\ufffd");

/** The object cannot tell where it came from, as it may be a copy of a copy. So the stored one is looked at. */
export async function refuseIfBytesAreHidden(
  session: Session,
  path: string,
  { signal, timeoutMs }: CallOptions,
): Promise<void> {
  const isHidden = await session
    .send({ method: "GET", path, accept: json }, { signal, timeoutMs }, hidesBytes)
    .catch((error: unknown) => {
      if (isNotFound(error) || isForbidden(error)) return false;
      throw error;
    });
  if (isHidden) {
    throw new EncodeError(
      "the stored object holds bytes that are not UTF-8, which a write as JSON would replace; read it as protobuf",
    );
  }
}

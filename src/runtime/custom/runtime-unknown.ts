// Go's runtime.Unknown as a field, as in an audit event. JSON shows only its bytes, which must be JSON themselves.
// Mirrors `Unknown.MarshalJSON` and `UnmarshalJSON` in apimachinery's pkg/runtime/embedded.go.
import type { Fields } from "../records.js";
import type { JsonValue } from "../types.js";
import { advance, bytes, enter, fail, leave, position, span, tag } from "../wire/cursor.js";
import { begin, end, putBytes, putString } from "../wire/output.js";
import { readString } from "../wire/read.js";
import { counted, type Write } from "../wire/write.js";
import { embeddedText } from "./embedded-json.js";
import { adoptRaw, bytesIn } from "./raw-extension.js";

const jsonType = "application/json";

function readSpan(): Uint8Array {
  const stop = span();
  const content = bytes.subarray(position, stop);
  advance(stop);
  return content;
}

/** Reads the JSON in a runtime.Unknown. `holder` keeps the original bytes where they are needed. */
export function readRuntimeUnknown(expected: number, holder: object = {}, key = ""): JsonValue {
  enter(expected, "ssss");
  // The type and the content encoding, which JSON does not show.
  if (tag === 10) readSpan();
  const raw = tag === 18 ? readSpan() : undefined;
  readString(26);
  const contentType = readString(34);
  if (contentType && contentType !== jsonType) fail("an embedded object that is not JSON");
  leave();
  return raw?.length ? adoptRaw(raw, holder, key) : null;
}

/** The writer of a field's runtime.Unknown, or of each in its list or map. */
export function runtimeUnknownWriter(holder: object, key: string): Write {
  const bytesOf = bytesIn(holder as Fields, key);
  return (field, value, kept) => {
    begin(field);
    begin(1);
    putString(1, "");
    putString(2, "");
    end();
    if (value !== undefined) {
      begin(2);
      putBytes(bytesOf(embeddedText(value, kept)));
      end();
    }
    putString(3, "");
    putString(4, value === undefined ? "" : jsonType);
    end();
    return counted(value);
  };
}

import { defineLazyFields, unparsedFields } from "../lazy-fields.js";
import { view } from "../wire/cursor.js";
import { begin, end, putString } from "../wire/output.js";
import { stringAt } from "../wire/strings.js";
import { writeOptional } from "../wire/write.js";
import { parseEmbedded, readRaw, writeJson } from "./embedded-json.js";

/** Longer texts are not cached, so that the cache stays within 4 MB. */
const longestShared = 16384;
const recentTexts: string[] = /* @__PURE__ */ Array<string>(256);
let fieldSet: RegExp | undefined;

/** Matches what servers write: compact objects of objects. Parsing such text cannot fail, so it can be put off. */
function fieldSetPattern(): RegExp {
  const plain = '[^"\\\\\\0-\\x1f]*';
  const key = `"${plain}(?:\\\\(?:["\\\\]|u[\\da-f]{4})${plain})*":`;
  let object = "{}";
  for (let depth = 0; depth < 16; depth++) object = `{(?:${key}${object}(?:,(?=")|(?=})))*}`;
  return new RegExp(`^${object}$`);
}

/** Replicas have the same text; they share one string, which is checked once. */
function checkedText(text: string): string | undefined {
  const slot = text.length & 255;
  const recent = recentTexts[slot];
  if (recent === text) return recent;
  if (text.length > 2 ** 20 || !(fieldSet ??= fieldSetPattern()).test(text)) return undefined;
  if (text.length <= longestShared) recentTexts[slot] = text;
  return text;
}

/** Sets `fieldsV1` on an entry of `managedFields`. It is parsed when it is first read. */
export function readFieldsV1(expected: number, entry: { fieldsV1?: unknown }): void {
  const found = readRaw(expected, (input, start, stop) => {
    const text = stringAt(input, view, start, stop);
    const checked = checkedText(text);
    if (checked) defineLazyFields(entry, checked);
    else entry.fieldsV1 = parseEmbedded(text, entry, "fieldsV1");
    return true;
  });
  if (!found) entry.fieldsV1 = null;
}

/** Writes an entry's `fieldsV1`, without parsing it if it is still text. */
export function writeFieldsV1(field: number, entry: { fieldsV1?: unknown }): number {
  const text = unparsedFields(entry);
  if (!text) return writeOptional(field, entry.fieldsV1, writeJson);
  begin(field);
  putString(1, text);
  end();
  return 1;
}

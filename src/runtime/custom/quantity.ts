import { formatAmount, parseAmount } from "../amount.js";
import { EncodeError } from "../errors.js";
import { isLarge, withDigits } from "../exact.js";
import { refuse } from "../records.js";
import { enter, fail, leave, tag } from "../wire/cursor.js";
import { noteNonZero } from "../wire/non-zero.js";
import { begin, end, putString } from "../wire/output.js";
import { readString } from "../wire/read.js";
import { counted } from "../wire/write.js";

/** Nearly every quantity in practice. Go prints these back unchanged, unless a larger binary suffix fits. */
const plain = /^[1-9](?:\d{0,14}(?<!000)[numkMG]?|\d{0,8}[KMG]i)$/;

/** What Go prints after parsing the text. */
function reprint(text: string): string | undefined {
  if (text === "0" || (plain.test(text) && (text.length < 6 || parseInt(text) % 1024))) return text;
  const amount = parseAmount(text);
  return amount && (amount.verbatim ?? formatAmount(amount, true));
}

/** Reads a Quantity as the text that Go prints for it. */
export function readQuantity(expected: number): string {
  enter(expected, "s");
  if (tag === 10) noteNonZero();
  const text = tag === 10 ? (reprint(readString(10)) ?? fail("invalid quantity")) : "0";
  leave();
  return text;
}

/** Writes text or a number as a Quantity, in Go's spelling. */
export function writeQuantity(field: number, value: unknown, kept?: string[]): number {
  const amount = (isLarge(value) ? withDigits(value, kept) : value) ?? 0;
  if (typeof amount !== "string" && typeof amount !== "bigint" && !Number.isFinite(amount)) refuse("a quantity", value);
  const text = reprint(`${amount}`.trim());
  if (!text) throw new EncodeError("expected a quantity, such as 250m or 1.5Gi");
  begin(field);
  putString(1, text);
  end();
  return counted(value);
}

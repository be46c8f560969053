// Unsigned integers. Kubernetes has none, but other APIs do.
import { EncodeError } from "../errors.js";
import { isBigint, keepExact, withDigits } from "../exact.js";
import { exactInteger, refuse } from "../records.js";
import { advance, position, tag, varint } from "./cursor.js";
import { putBigInt, counted } from "./write.js";
import { putVarint } from "./output.js";
import { joinHalves, readInt32 } from "./read.js";

/** Reads an unsigned 32-bit integer. */
export const readUint32 = (expected: number): number => readInt32(expected) >>> 0;

/** Writes an unsigned 32-bit integer. */
export function writeUint32(field: number, value: unknown): number {
  const integer = value ?? 0;
  if (typeof integer !== "number" || integer >>> 0 !== integer) refuse("an unsigned 32-bit integer", value);
  putVarint(field, integer | 0, 0);
  return counted(value);
}

/** Reads an unsigned 64-bit integer as the nearest number. Past 2^53, `holder` keeps its digits under `key`. */
export function readUint64(expected: number, holder?: object, key?: string): number {
  if (tag !== expected) return 0;
  const integer = BigInt.asUintN(64, joinHalves(varint()));
  if (holder && !Number.isSafeInteger(Number(integer))) keepExact(holder, key!, `${integer}`);
  advance(position);
  return Number(integer);
}

/** Writes an unsigned 64-bit integer. Past 2^53 it needs its digits in `kept`. */
export function writeUint64(field: number, value: unknown, kept?: string[]): number {
  const integer = Number.isSafeInteger(value ?? 0) ? BigInt((value ?? 0) as number) : kept && withDigits(value, kept);
  if (!isBigint(integer)) refuse(exactInteger, value);
  if (BigInt.asUintN(64, integer) !== integer) throw new EncodeError("out of the unsigned 64-bit range");
  putBigInt(field, BigInt.asIntN(64, integer));
  return counted(value);
}

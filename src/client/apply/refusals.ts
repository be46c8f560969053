// The ways in which the server mishandles an apply that is itself in order.
import { formatPath, isRecord, type Key } from "kubewire/runtime";
import { ApiError, isConflict, isInvalid } from "../errors.js";
import { holdsNothing } from "./predict.js";

/** Whether the server failed on an entry of `managedFields` in a version that the CRD no longer has. */
export const isDroppedVersion = (error: unknown): error is ApiError =>
  error instanceof ApiError && error.code === 500 && error.message.includes("to an invalid group/version: ");

/** Whether another schema might accept the object. The server answers an apply of an unknown field with 500. */
export const mayBeAboutSchema = (error: unknown): boolean =>
  isInvalid(error) ||
  (error instanceof ApiError && /failed to create typed patch object|unknown field/.test(error.message));

/** Whether all of an apply's conflicts are with this manager. */
export function conflictsOnlyWith(error: unknown, manager: string): boolean {
  const causes = (isConflict(error) && error.status.details?.causes) || [];
  const prefix = `conflict with ${JSON.stringify(manager)}`;
  return causes.length > 0 && causes.every(({ message }) => message?.startsWith(prefix));
}

/**
 * The server turns a map or a list that an apply empties into `null`, or removes it. This tells whether a CRD's schema
 * has refused the object only for that.
 */
export function isOnlyAboutEmptied(error: unknown, emptied: Key[][]): boolean {
  const causes = (isInvalid(error) && error.status.details?.causes) || [];
  const paths = emptied.map(formatPath);
  const isAboutEmptied = ({ field = "", message = "" }): boolean => /\bnull\b/.test(message) || paths.includes(field);
  return emptied.length > 0 && causes.length > 0 && causes.every(isAboutEmptied);
}

/** Whether an emptied map or list was stored as `null` or not at all, as happens where the schema allows that. */
export function hasLostEmptied(wanted: unknown, stored: unknown): boolean {
  if (stored == null) return holdsNothing(wanted);
  if (Array.isArray(wanted) && Array.isArray(stored)) return wanted.some((item, i) => hasLostEmptied(item, stored[i]));
  if (!isRecord(wanted) || !isRecord(stored)) return false;
  // The server never stores an empty map in metadata.
  return Object.keys(wanted).some((key) => key !== "metadata" && hasLostEmptied(wanted[key], stored[key]));
}

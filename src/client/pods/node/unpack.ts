// Unpacks what a container sends, which may be anything.
import { existsSync } from "node:fs";
import { mkdir, symlink } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { KubewireError } from "kubewire/runtime";
import { UnpackSync, type ReadEntry } from "tar";
import { keptModeBits } from "./modes.js";

/**
 * Whether a link stays within the archive's root. `..` is allowed only at the start: after a name, which may be another link,
 * there is no telling where it goes.
 */
function staysInside(path: string, target: string): boolean {
  const steps = target.split(/[\\/]/).filter((step) => step !== ".");
  const rises = steps.lastIndexOf("..") + 1;
  const isRelative = !/^([\\/]|[a-z]:)/i.test(target);
  return isRelative && steps.slice(0, rises).every((step) => step === "..") && rises < path.split("/").length;
}

/** What the archive says of a file or a folder. */
export interface Attributes {
  /** Relative to the archive's root, which is `.`. */
  path: string;
  isFolder: boolean;
  mode: number;
  mtime: Date | undefined;
}

/**
 * Unpacks into an empty folder. Links are made last, so nothing is written through one. Gives the modes and times, parents
 * first, for the caller to set once everything is in place.
 */
export async function unpack(
  archive: AsyncIterable<Uint8Array>,
  folder: string,
  warn: (path: string, problem: string) => void,
): Promise<Attributes[]> {
  const attributes: Attributes[] = [];
  const links: { path: string; target: string }[] = [];
  let failure: Error | undefined;
  let isWhole = false;

  function checkPath(given: string, path: string): void {
    if (posix.isAbsolute(given) || given.split(/[\\/]/).includes(".."))
      throw new KubewireError(`the container sent ${JSON.stringify(given)}, which is outside the copy`);
    // Names that differ only in case, or in bytes that are not UTF-8, can be one name here.
    if (path !== "." && existsSync(join(folder, path)))
      throw new KubewireError(`two files would both be called ${JSON.stringify(path)} here; rename one of them`);
  }

  function shouldUnpack(entry: ReadEntry): boolean {
    const { type, linkpath = "", mode = 0o600, mtime } = entry;
    const path = posix.normalize(entry.path).replace(/\/$/, "");
    checkPath(entry.path, path);
    if (`${posix.basename(path)}${linkpath}`.includes("\ufffd"))
      warn(path, "has U+FFFD in its name, which replaces any bytes that are not UTF-8");
    if (/^((Old|Contiguous)?File|Directory|Link)$/.test(type)) {
      const isFolder = type === "Directory";
      attributes.push({ path, isFolder, mode: mode & keptModeBits, mtime });
      // Until the copy is in place, we must be able to write to it and to remove it.
      entry.mode = (mode & 0o777) | (isFolder ? 0o700 : 0o600);
      return true;
    }
    if (type === "SymbolicLink" && staysInside(path, linkpath)) links.push({ path, target: linkpath });
    else warn(path, "is a special file or a link to outside, and was not copied");
    return false;
  }

  // The synchronous unpacker has no write under way when a failed copy is cleared away.
  const unpacker = new UnpackSync({
    cwd: folder,
    strict: true,
    preserveOwner: false,
    filter(_, entry) {
      try {
        return !failure && shouldUnpack(entry as ReadEntry);
      } catch (error) {
        failure = error as Error;
        return false;
      }
    },
  });
  unpacker.on("error", (error) => (failure ??= error)).on("eof", () => (isWhole = true));
  try {
    for await (const chunk of archive) {
      if (!isWhole) unpacker.write(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
      if (failure) throw failure;
    }
  } finally {
    unpacker.end();
  }
  if (!isWhole) throw new KubewireError("the archive from the container was cut short");
  // With every parent a real folder first, no link can be made inside another.
  for (const { path } of links) await mkdir(dirname(join(folder, path)), { recursive: true });
  for (const { path, target } of links) await symlink(target, join(folder, path));
  return attributes;
}

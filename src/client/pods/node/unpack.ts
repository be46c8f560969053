// Unpacks what a container sends, which may be anything.
import { chmod, mkdir, stat, symlink } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { KubewireError } from "kubewire/runtime";
import { UnpackSync, type ReadEntry } from "tar";

/**
 * Whether a link stays within the archive's root. `..` may only lead the way: after a name, which may be another link,
 * there is no telling where it goes.
 */
function staysInside(path: string, target: string): boolean {
  const steps = target.split(/[\\/]/).filter((step) => step !== ".");
  const rises = steps.lastIndexOf("..") + 1;
  const isRelative = !/^([\\/]|[a-z]:)/i.test(target);
  return isRelative && steps.slice(0, rises).every((step) => step === "..") && rises < path.split("/").length;
}

/**
 * Unpacks into an empty folder. Links are made last, so nothing is written through one. `onSkip` gets links that lead
 * outside, sockets, pipes and devices.
 */
export async function unpack(
  archive: AsyncIterable<Uint8Array>,
  folder: string,
  onSkip: (path: string) => void,
): Promise<void> {
  const links: { path: string; target: string }[] = [];
  let failure: Error | undefined;
  let isWhole = false;
  let rootMode = 0o755;

  function admit(entry: ReadEntry): boolean {
    const path = posix.normalize(entry.path).replace(/\/$/, "");
    if (posix.isAbsolute(entry.path) || entry.path.split(/[\\/]/).includes(".."))
      failure ??= new KubewireError(`the container sent ${JSON.stringify(entry.path)}, which is outside the copy`);
    if (failure) return false;
    // No set-user-ID program comes from a container.
    entry.mode &&= entry.mode & 0o777;
    if (path === ".") rootMode = entry.mode ?? rootMode;
    if (/^((Old|Contiguous)?File|Directory|Link)$/.test(entry.type)) return true;
    if (entry.type === "SymbolicLink" && staysInside(path, entry.linkpath!))
      links.push({ path, target: entry.linkpath! });
    else onSkip(path);
    return false;
  }

  // The synchronous one has no write under way when a failed copy is cleared away.
  const unpacker = new UnpackSync({
    cwd: folder,
    strict: true,
    preserveOwner: false,
    filter: (_, entry) => admit(entry as ReadEntry),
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
  // A private folder stays private.
  await chmod(folder, (await stat(folder)).mode & (rootMode | 0o700));
  // With every parent a real folder first, no link can be made inside another.
  for (const { path } of links) await mkdir(dirname(join(folder, path)), { recursive: true });
  for (const { path, target } of links) await symlink(target, join(folder, path));
}

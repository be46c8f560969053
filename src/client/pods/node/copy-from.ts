// Downloads into a temporary folder, and moves the files into place only when all have arrived.
import type { Stats } from "node:fs";
import { chmod, lstat, mkdir, mkdtemp, readdir, realpath, rename, rm, stat, utimes } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { KubewireError } from "kubewire/runtime";
import type { PodRoute } from "../route.js";
import type { CopyOptions } from "../types.js";
import { anchored, checkPaths, copying } from "./copying.js";
import { download } from "./download.js";
import type { Attributes } from "./unpack.js";

async function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: NodeJS.ErrnoException) => (error.code === "ENOENT" ? undefined : Promise.reject(error)));
}

/** The renames that merge `from` into `to`. It never enters a link, and throws rather than replace a folder. */
async function movesOf(from: string, to: string): Promise<[string, string][]> {
  const [ours, theirs] = [await lstat(from), await unlessMissing(lstat(to))];
  const isReplaceable = (stats: Stats): boolean => stats.isFile() || stats.isSymbolicLink();
  if (!theirs || (isReplaceable(ours) && isReplaceable(theirs))) return [[from, to]];
  if (!ours.isDirectory() || !theirs.isDirectory())
    throw new KubewireError(`${to} exists, and is not a ${ours.isDirectory() ? "folder" : "file"}`);
  const moves = await Promise.all((await readdir(from)).map((name) => movesOf(join(from, name), join(to, name))));
  return moves.flat();
}

/** Moves what is in `content` to `target`. Folders that exist there keep their modes. */
async function putFolderInPlace(
  content: string,
  target: string,
  attributes: Attributes[],
  signal: AbortSignal,
): Promise<void> {
  const moves = await movesOf(content, target);
  const newFolders: Attributes[] = [];
  for (const each of attributes) {
    if (each.isFolder && !(await unlessMissing(lstat(join(target, each.path))))) newFolders.push(each);
  }
  signal.throwIfAborted();
  for (const [from, to] of moves) await rename(from, to);
  // Folders come last and children first, since a folder's mode may forbid changes in it, and each change sets its time.
  for (const { path, mode, mtime } of newFolders.toReversed()) {
    if (mtime) await utimes(join(target, path), mtime, mtime);
    await chmod(join(target, path), mode);
  }
}

export async function copyFrom(
  route: PodRoute,
  remotePath: string,
  localPath: string,
  options: CopyOptions,
): Promise<void> {
  checkPaths(remotePath, localPath);
  await copying(route, `${remotePath} to ${localPath}`, options, async (signal) => {
    if (/[\\/]$/.test(localPath)) await mkdir(localPath, { recursive: true });
    const target = (await unlessMissing(realpath(localPath))) ?? resolve(localPath);
    const isFolder = (await unlessMissing(stat(target)))?.isDirectory();
    // On the target's file system, so that a rename puts things in place.
    const parent = isFolder ? target : dirname(target);
    await mkdir(parent, { recursive: true });
    const staging = await mkdtemp(join(parent, ".kubewire-copy-"));
    try {
      const content = join(staging, "content");
      // Private until it gets the source's mode.
      await mkdir(content, 0o700);
      const { fileName, attributes } = await download(route, anchored(remotePath), content, {
        container: options.container,
        signal,
      });
      for (const each of attributes) if (!each.isFolder) await chmod(join(content, each.path), each.mode);
      if (fileName === undefined) return await putFolderInPlace(content, target, attributes, signal);
      const moves = await movesOf(join(content, fileName), isFolder ? join(target, fileName) : target);
      signal.throwIfAborted();
      for (const [from, to] of moves) await rename(from, to);
    } finally {
      await rm(staging, { recursive: true, force: true });
    }
  });
}

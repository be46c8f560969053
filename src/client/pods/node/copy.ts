// Copies by running tar in the container, as kubectl's pkg/cmd/cp does. Paths reach the scripts only as arguments.
import type { Stats } from "node:fs";
import { lstat, mkdir, mkdtemp, readdir, realpath, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join, posix, resolve } from "node:path";
import { KubewireError } from "kubewire/runtime";
import { chunkReader } from "../../../core/streams/chunks.js";
import { exec, feed, withinTime } from "../commands.js";
import type { CopyOptions, RemoteProcess } from "../types.js";
import type { PodRoute } from "../route.js";
import { pack } from "./pack.js";
import { unpack } from "./unpack.js";

/**
 * Takes the path, its parent, and a mode if the path is to be a folder. It says where it will unpack, and at the end that
 * it has, since an exit code of 0 can also come from a lost connection.
 */
const receivingScript = `set -e
[ -z "$3" ] || mkdir -p -m "$3" "$1"
if [ -d "$1" ]; then cd -P "$1"; printf i; else mkdir -p "$2"; cd -P "$2"; printf b; fi
tar -xof -
printf .`;

/** Takes the path, its parent and its name. The first letter says which it is. A link at the path itself is followed. */
const sendingScript = `set -e
export TAR_OPTIONS=--no-unquote
if [ -d "$1" ]; then cd -P "$1"; printf d; tar -cf - .; else cd -P "$2"; printf f; tar -chf - "./$3"; fi`;

const letterOf = (bytes: Uint8Array | undefined): string => String.fromCharCode(bytes?.[0] ?? 0);

function checkPaths(...paths: string[]): void {
  if (paths.some((path) => typeof path !== "string" || path === ""))
    throw new KubewireError("a path to copy must be a string that is not empty");
}

/** Never looks like an option. */
const anchored = (remotePath: string): string => (remotePath.startsWith("/") ? remotePath : `./${remotePath}`);

async function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: NodeJS.ErrnoException) => (error.code === "ENOENT" ? undefined : Promise.reject(error)));
}

/** Resolves when the script has succeeded, and otherwise throws the start of what it printed. */
async function successOf({ stderr, exited }: RemoteProcess): Promise<void> {
  let printed = "";
  const decoder = new TextDecoder();
  for await (const chunk of stderr) if (printed.length < 2000) printed += decoder.decode(chunk, { stream: true });
  const exitCode = await exited;
  if (exitCode !== 0) throw new KubewireError(`${printed.slice(0, 2000).trim()} (exit code ${exitCode})`.trim());
}

/** Says in any error of ours, of tar or of the file system which copy has failed. */
async function copying(
  route: PodRoute,
  what: string,
  options: CopyOptions,
  work: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  try {
    await withinTime(route, options, work);
  } catch (cause) {
    options.signal?.throwIfAborted();
    const error = cause instanceof KubewireError ? cause : new KubewireError((cause as Error).message, { cause });
    // The closed client's error is shared by all its calls.
    if (error !== route.session.closed.reason) error.message = `cannot copy ${what}: ${error.message}`;
    throw error;
  }
}

export async function copyTo(
  route: PodRoute,
  localPath: string,
  remotePath: string,
  options: CopyOptions,
): Promise<void> {
  checkPaths(localPath, remotePath);
  await copying(route, `${localPath} to ${remotePath}`, options, async (signal) => {
    const [source, path] = [await realpath(localPath), anchored(remotePath)];
    const stats = await stat(source);
    if (!stats.isFile() && !stats.isDirectory()) throw new KubewireError("it is neither a file nor a folder");
    const mode = stats.isDirectory() ? ((stats.mode & 0o755) | 0o700).toString(8) : path.endsWith("/") ? "755" : "";
    const command = ["sh", "-c", receivingScript, "sh", path, posix.dirname(path), mode];
    const process = await exec(route, command, { container: options.container, signal, stdin: true });
    const read = chunkReader(process.stdout);
    async function send(): Promise<boolean> {
      const place = letterOf(await read());
      const fileName = place === "i" ? basename(localPath) : posix.basename(path);
      const onSkip = (skipped: string): void => route.session.warn(`${skipped} is a special file, and was not copied`);
      void feed(process, pack(source, stats.isDirectory() ? "." : `./${fileName}`, onSkip));
      return letterOf(await read()) === ".";
    }
    const [isConfirmed] = await Promise.all([send(), successOf(process)]);
    if (!isConfirmed) throw new KubewireError("the container did not confirm it");
  });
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

/** Unpacks what is at `path` into `folder`, and gives the name of a single file. */
async function download(
  route: PodRoute,
  path: string,
  folder: string,
  options: CopyOptions,
): Promise<string | undefined> {
  const name = posix.basename(path);
  const process = await exec(route, ["sh", "-c", sendingScript, "sh", path, posix.dirname(path), name], options);
  const success = successOf(process);
  let letter = "";
  async function* archive(): AsyncGenerator<Uint8Array, void> {
    for await (const chunk of process.stdout) {
      yield letter ? chunk : chunk.subarray(1);
      letter ||= letterOf(chunk);
    }
    // What the container has to say explains more than a broken archive does.
    await success;
  }
  success.catch(() => {});
  const onSkip = (skipped: string): void =>
    route.session.warn(
      `${JSON.stringify(skipped)} in ${path} is a special file or a link to outside, and was not copied`,
    );
  await unpack(archive(), folder, onSkip);
  if (letter === "d") return undefined;
  if (!(await unlessMissing(lstat(join(folder, name))))?.isFile())
    throw new KubewireError("it is neither a file nor a folder");
  return name;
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
    const home = isFolder ? target : dirname(target);
    await mkdir(home, { recursive: true });
    const staging = await mkdtemp(join(home, ".kubewire-copy-"));
    try {
      const content = join(staging, "content");
      await mkdir(content);
      const name = await download(route, anchored(remotePath), content, { container: options.container, signal });
      const moves = await (name === undefined
        ? movesOf(content, target)
        : movesOf(join(content, name), isFolder ? join(target, name) : target));
      signal.throwIfAborted();
      for (const [from, to] of moves) await rename(from, to);
    } finally {
      await rm(staging, { recursive: true, force: true });
    }
  });
}

// Fetches a file or a folder from a container, into an empty local folder.
import { lstat, writeFile, utimes } from "node:fs/promises";
import { join, posix } from "node:path";
import { KubewireError } from "kubewire/runtime";
import { exec } from "../commands.js";
import type { PodRoute } from "../route.js";
import type { CopyOptions } from "../types.js";
import { checkSucceeded, letterOf, resultOf, type ScriptResult } from "./copying.js";
import { unpack, type Attributes } from "./unpack.js";

/**
 * Takes the path, its parent and its name. It prints `d` for a folder or `f` for a file, and then the archive. A link at the
 * path itself is followed. tar believes the sizes that files state, which in /proc and /sys are wrong.
 */
const sendingScript = `set -e
export TAR_OPTIONS=--no-unquote LC_ALL=C
if [ -d "$1" ]; then
  cd -P "$1"
  case "$PWD/" in /proc/* | /sys/*) echo "tar cannot read the files in /proc and /sys; copy each by itself" >&2; exit 2; esac
  printf d; tar -cf - .
else cd -P "$2"; printf f; tar -chf - "./$3"; fi`;

/** After these messages GNU tar exits with 1, although its archive holds each file as it was at some moment. */
const changedMessage = /: (file changed as we read it|File removed before we read it)$/;

/** The file was shorter than it stated, so the archive has zeros in place of the rest. */
const shrankMessage = /: File shrank by \d+ bytes?; padding with zeros$/;

export interface Download {
  /** The name of the file, or undefined if the path was a folder. */
  fileName: string | undefined;
  attributes: Attributes[];
}

/** Fetches a file by reading it to its end, whatever size it states. */
async function fetchContent(route: PodRoute, path: string, file: string, options: CopyOptions): Promise<void> {
  const { atime, mtime } = await lstat(file);
  const process = await exec(route, ["sh", "-c", 'exec cat "$1"', "sh", path], options);
  await Promise.all([writeFile(file, process.stdout), resultOf(process).then(checkSucceeded)]);
  await utimes(file, atime, mtime);
}

export async function download(route: PodRoute, path: string, folder: string, options: CopyOptions): Promise<Download> {
  const { warn } = route.session;
  const name = posix.basename(path);
  const process = await exec(route, ["sh", "-c", sendingScript, "sh", path, posix.dirname(path), name], options);
  const ending = resultOf(process);
  // It is awaited once the output has ended.
  ending.catch(() => {});
  let letter = "";

  function isUsable({ exitCode, messages }: ScriptResult): boolean {
    const isHarmless = (line: string): boolean =>
      changedMessage.test(line) || line.endsWith(": socket ignored") || (letter === "f" && shrankMessage.test(line));
    return exitCode === 1 && messages.length > 0 && messages.every(isHarmless);
  }

  async function* archive(): AsyncGenerator<Uint8Array, void> {
    for await (const chunk of process.stdout) {
      yield letter ? chunk : chunk.subarray(1);
      letter ||= letterOf(chunk);
    }
    // The container's own message explains more than a broken archive does.
    const result = await ending;
    if (!isUsable(result)) checkSucceeded(result);
  }

  const attributes = await unpack(archive(), folder, (entry, problem) =>
    warn(`${JSON.stringify(entry)} in ${path} ${problem}`),
  );
  const { messages } = await ending;
  if (letter !== "d") {
    const stats = await lstat(join(folder, name)).catch(() => undefined);
    if (!stats?.isFile()) throw new KubewireError("it is neither a file nor a folder");
    const hasWrongSize = stats.size === 0 || messages.some((line) => shrankMessage.test(line));
    if (hasWrongSize) await fetchContent(route, path, join(folder, name), options);
  }
  for (const line of messages) if (!shrankMessage.test(line)) warn(`copying ${path}: ${line}`);
  return { fileName: letter === "d" ? undefined : name, attributes };
}

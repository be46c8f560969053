import { realpath, stat } from "node:fs/promises";
import { basename, posix } from "node:path";
import { KubewireError } from "kubewire/runtime";
import { chunkReader } from "../../../core/streams/chunks.js";
import { exec, feed } from "../commands.js";
import type { PodRoute } from "../route.js";
import type { CopyOptions } from "../types.js";
import { anchored, checkPaths, checkSucceeded, copying, letterOf, resultOf } from "./copying.js";
import { pack } from "./pack.js";

/**
 * Takes the path, its parent, and a mode if the path is to be a folder. It prints where it will unpack: `i` in the folder
 * at the path, `n` in a new folder there, or `p` in the parent. At the end it prints a dot, since the exit code 0 can also
 * come from a lost connection.
 */
const receivingScript = `set -e
if [ -d "$1" ]; then cd -P "$1"; printf i
elif [ -n "$3" ]; then mkdir -p -m "$3" "$1"; cd -P "$1"; printf n
else mkdir -p "$2"; cd -P "$2"; printf p; fi
tar -xpof -
printf .`;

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
    const isFolder = stats.isDirectory();
    if (!stats.isFile() && !isFolder) throw new KubewireError("it is neither a file nor a folder");
    const mode = isFolder ? ((stats.mode & 0o755) | 0o700).toString(8) : path.endsWith("/") ? "755" : "";
    const command = ["sh", "-c", receivingScript, "sh", path, posix.dirname(path), mode];
    const process = await exec(route, command, {
      container: options.container,
      signal,
      stdin: true,
      confirmsItself: true,
    });
    const read = chunkReader(process.stdout);
    async function send(): Promise<boolean> {
      const place = letterOf(await read());
      const fileName = place === "p" ? posix.basename(path) : basename(localPath);
      const onSkip = (skipped: string): void => route.session.warn(`${skipped} is a special file, and was not copied`);
      void feed(
        process,
        pack(source, { name: isFolder ? "." : `./${fileName}`, withRoot: isFolder && place === "n", onSkip }),
      );
      return letterOf(await read()) === ".";
    }
    const [isConfirmed] = await Promise.all([send(), resultOf(process).then(checkSucceeded)]);
    if (!isConfirmed) throw new KubewireError("the container did not confirm it");
  });
}

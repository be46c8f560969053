import { posix } from "node:path";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { Parser, type ReadEntry } from "tar";
import { maxDownloadBytes } from "../../net/download.js";
import { GeneratorError } from "../error.js";

const escapes = (path: string): boolean => /^([\\/]|[a-z]:)/i.test(path) || path.split(/[\\/]/).includes("..");

/** The wanted files of a .tar.gz with one top-level folder, by their paths inside it. Nothing touches the disk. */
export async function readArchiveBytes(
  name: string,
  archive: Buffer,
  isWanted: (path: string) => boolean,
): Promise<Map<string, Buffer>> {
  const files = new Map<string, Buffer>();
  let topFolder: string | undefined;

  function take(entry: ReadEntry): void {
    const [top, ...rest] = entry.path.replace(/^\.\//, "").split("/");
    const path = rest.join("/");
    const link = entry.linkpath && entry.type === "SymbolicLink" ? entry.linkpath : undefined;
    const linksOut = link && (posix.isAbsolute(link) || escapes(posix.join(posix.dirname(path), link)));
    if (escapes(entry.path) || linksOut || top !== (topFolder ??= top)) {
      throw new Error(`the entry ${JSON.stringify(entry.path)} escapes the archive's folder`);
    }
    if (entry.type !== "File" || !isWanted(path)) return void entry.resume();
    const chunks: Buffer[] = [];
    entry.on("end", () => files.set(path, Buffer.concat(chunks)));
    entry.on("data", (chunk) => chunks.push(chunk));
  }

  try {
    const tar = await promisify(gunzip)(archive, { maxOutputLength: maxDownloadBytes });
    await new Promise((resolve, reject) => {
      new Parser({ strict: true, onReadEntry: take }).on("error", reject).on("end", resolve).end(tar);
    });
  } catch (error) {
    throw new GeneratorError(`${name} is not a usable archive: ${(error as Error).message}`);
  }
  return files;
}

/** Like `readArchiveBytes`, for text files. */
export async function readArchive(...args: Parameters<typeof readArchiveBytes>): Promise<Map<string, string>> {
  return new Map([...(await readArchiveBytes(...args))].map(([path, content]) => [path, content.toString()]));
}

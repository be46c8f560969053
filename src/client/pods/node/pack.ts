// Local files as a tar archive. tar's own `Pack` cannot be stopped halfway without leaving its files open.
import { isUtf8 } from "node:buffer";
import { createReadStream, type Stats } from "node:fs";
import { lstat, readdir, readFile, readlink } from "node:fs/promises";
import { join } from "node:path";
import { KubewireError } from "kubewire/runtime";
import { Header, Pax, type HeaderData } from "tar";
import { keptModeBits } from "./modes.js";

type Archive = AsyncGenerator<Uint8Array, void>;

const blockBytes = 512;

/** A file up to this size is read before its size is stated, since those in /proc and /sys state a wrong one. */
const smallFileBytes = 2 ** 16;

const paddingAfter = (size: number): Uint8Array => new Uint8Array(-size & (blockBytes - 1));

/** Decoding a name that is not UTF-8 would give another name. */
function decodeName(name: Buffer, path: string): string {
  if (!isUtf8(name)) throw new KubewireError(`the name ${JSON.stringify(`${name}`)} in ${path} is not UTF-8`);
  return name.toString();
}

function* headerOf(path: string, { mode, mtime }: Stats, more: HeaderData): Generator<Uint8Array, void> {
  const fields = { path, mode: mode & keptModeBits, mtime, size: 0, uid: 0, gid: 0, ...more };
  const header = new Header(fields);
  const isTooLong = header.encode();
  if (isTooLong) yield new Pax(fields).encode();
  yield header.block!;
}

async function* contentOf(path: string, size: number): Archive {
  let left = size;
  for await (const chunk of createReadStream(path, { end: size - 1, highWaterMark: 2 ** 18 })) {
    left -= chunk.length;
    yield chunk;
  }
  if (left > 0) throw new KubewireError(`${path} became shorter while it was being copied`);
  yield paddingAfter(size);
}

async function* entriesOf(path: string, name: string, onSkip: (path: string) => void): Archive {
  const stats = await lstat(path);
  if (stats.isFile() && stats.size <= smallFileBytes) {
    const content = await readFile(path);
    yield* headerOf(name, stats, { type: "File", size: content.length });
    yield* [content, paddingAfter(content.length)];
  } else if (stats.isFile()) {
    yield* headerOf(name, stats, { type: "File", size: stats.size });
    yield* contentOf(path, stats.size);
  } else if (stats.isDirectory()) {
    if (name !== ".") yield* headerOf(`${name}/`, stats, { type: "Directory" });
    const children = (await readdir(path, "buffer")).map((child) => decodeName(child, path));
    for (const child of children) yield* entriesOf(join(path, child), `${name}/${child}`, onSkip);
  } else if (stats.isSymbolicLink()) {
    yield* headerOf(name, stats, { type: "SymbolicLink", linkpath: decodeName(await readlink(path, "buffer"), path) });
  } else onSkip(path);
}

export interface PackOptions {
  /** The file's name in the archive, or `.` for a folder. */
  name: string;
  /** Whether the folder's own mode and time go too. They must not change a folder that exists, such as /tmp. */
  withRoot: boolean;
  /** Gets sockets, pipes and devices. */
  onSkip(path: string): void;
}

export async function* pack(path: string, { name, withRoot, onSkip }: PackOptions): Archive {
  if (withRoot) yield* headerOf("./", await lstat(path), { type: "Directory" });
  yield* entriesOf(path, name, onSkip);
  yield new Uint8Array(2 * blockBytes);
}

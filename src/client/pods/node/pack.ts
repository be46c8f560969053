// Local files as a tar archive. tar's own `Pack` cannot be stopped halfway without leaving its files open.
import { createReadStream, type Stats } from "node:fs";
import { lstat, readdir, readlink } from "node:fs/promises";
import { join } from "node:path";
import { KubewireError } from "kubewire/runtime";
import { Header, Pax, type HeaderData } from "tar";

type Archive = AsyncGenerator<Uint8Array, void>;

const blockBytes = 512;

function* headerOf(path: string, { mode, mtime }: Stats, more: HeaderData): Generator<Uint8Array, void> {
  const fields = { path, mode: mode & 0o777, mtime, size: 0, uid: 0, gid: 0, ...more };
  const header = new Header(fields);
  const isTooLong = header.encode();
  if (isTooLong) yield new Pax(fields).encode();
  yield header.block!;
}

async function* contentOf(path: string, size: number): Archive {
  let left = size;
  for await (const chunk of size > 0 ? createReadStream(path, { end: size - 1, highWaterMark: 2 ** 18 }) : []) {
    left -= chunk.length;
    yield chunk;
  }
  if (left > 0) throw new KubewireError(`${path} became shorter while it was being copied`);
  yield new Uint8Array(-size & (blockBytes - 1));
}

async function* entriesOf(path: string, name: string, onSkip: (path: string) => void): Archive {
  const stats = await lstat(path);
  if (stats.isFile()) {
    yield* headerOf(name, stats, { type: "File", size: stats.size });
    yield* contentOf(path, stats.size);
  } else if (stats.isDirectory()) {
    // An entry for the root would change the mode of a folder that exists, such as /tmp.
    if (name !== ".") yield* headerOf(`${name}/`, stats, { type: "Directory" });
    for (const child of await readdir(path)) yield* entriesOf(join(path, child), `${name}/${child}`, onSkip);
  } else if (stats.isSymbolicLink()) {
    yield* headerOf(name, stats, { type: "SymbolicLink", linkpath: await readlink(path) });
  } else onSkip(path);
}

/** A file goes under `name`, and a folder's content under `.`. `onSkip` gets sockets, pipes and devices. */
export async function* pack(path: string, name: string, onSkip: (path: string) => void): Archive {
  yield* entriesOf(path, name, onSkip);
  yield new Uint8Array(2 * blockBytes);
}

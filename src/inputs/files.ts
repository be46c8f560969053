import { createReadStream, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { KubewireError } from "kubewire/runtime";
import { chunkReader, readAll, withSizeLimit } from "../core/streams/chunks.js";
import { InputError, Position } from "../core/input/errors.js";
import type { Manifest } from "../core/input/manifests.js";
import { maxInputSize, tooLarge } from "../yaml/limits.js";
import { parseManifests } from "../yaml/manifests.js";

export type Chunks = AsyncIterable<Buffer>;

/** What messages call a file; `-` is standard input. */
export const nameOf = (file: string): string => (file === "-" ? "<stdin>" : file);

export const openInput = (file: string): Chunks =>
  file === "-" ? process.stdin : createReadStream(file, { highWaterMark: 2 ** 20 });

export const readLimited = (input: Chunks, maxBytes: number, refusal: () => Error): Promise<Uint8Array> =>
  readAll(withSizeLimit(chunkReader(input), maxBytes, refusal));

/** A file of YAML or JSON, up to the parser's limit. */
export async function readTextInput(file: string): Promise<Uint8Array> {
  const stats = file === "-" ? undefined : statSync(file);
  // A stream costs a millisecond, which adds up in a repository.
  if (stats?.isFile() && stats.size <= maxInputSize) return readFileSync(file);
  return readLimited(
    openInput(file),
    maxInputSize,
    () => new InputError("limit", new Position(nameOf(file)), tooLarge),
  );
}

/** `seen` keeps a link from leading round in a circle. */
function filesUnder(folder: string, seen = new Set<string>()): string[] {
  const real = realpathSync(folder);
  if (seen.has(real)) return [];
  seen.add(real);
  const names = readdirSync(folder).filter((name) => !name.startsWith(".") && name !== "node_modules");
  return names.sort().flatMap((name) => {
    const path = join(folder, name);
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return filesUnder(path, seen);
    return /\.(ya?ml|json)$/i.test(name) ? [path] : [];
  });
}

const isUrl = (source: string): boolean => /^https?:\/\//i.test(source);

/** Replaces each folder with the YAML and JSON files in it and below it. */
export function expandSources(sources: string[]): string[] {
  const expanded = sources.flatMap((source) => {
    if (source === "-" || isUrl(source)) return [source];
    const stats = statSync(source, { throwIfNoEntry: false });
    if (!stats) throw new KubewireError(`${source}: no such file or folder`);
    const files = stats.isDirectory() ? filesUnder(source) : [source];
    if (files.length === 0) throw new KubewireError(`${source}: the folder has no .yaml, .yml or .json file`);
    return files;
  });
  return [...new Set(expanded)];
}

/** The objects in a file, at a URL or, for `-`, on standard input. */
export async function readManifests(source: string): Promise<Manifest[]> {
  if (!isUrl(source)) return parseManifests(await readTextInput(source), nameOf(source));
  if (!URL.canParse(source)) throw new KubewireError("an input starts like a URL, but is not a valid one");
  // Credentials and signed queries stay out of messages.
  const { origin, pathname } = new URL(source);
  const { download } = await import("../net/download.js");
  return parseManifests(await download(source, () => {}, maxInputSize), origin + pathname);
}

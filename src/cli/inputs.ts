import { createReadStream, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { parseManifests } from "../generator/crd/manifests.js";
import type { Manifest } from "../generator/crd/place.js";
import { download } from "../generator/download/http.js";
import { GeneratorError } from "../generator/error.js";
import { maxInputSize, tooLarge } from "../yaml/limits.js";

/** Stops at the limit, since a pipe or a device has no size to ask for. */
export async function readLimited(stream: Readable, name: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > maxInputSize) throw new GeneratorError(`${name}: ${tooLarge}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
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
    if (!stats) throw new GeneratorError(`${source}: no such file or folder`);
    const files = stats.isDirectory() ? filesUnder(source) : [source];
    if (files.length === 0) throw new GeneratorError(`${source}: the folder has no .yaml, .yml or .json file`);
    return files;
  });
  return [...new Set(expanded)];
}

/** The objects in a file, at a URL or, for `-`, on standard input. */
export async function readManifests(source: string): Promise<Manifest[]> {
  if (source === "-") return parseManifests(await readLimited(process.stdin, "<stdin>"), "<stdin>");
  if (!isUrl(source))
    return parseManifests(await readLimited(createReadStream(source, { highWaterMark: 2 ** 20 }), source), source);
  if (!URL.canParse(source)) throw new GeneratorError("an input starts like a URL, but is not a valid one");
  // Credentials and signed queries stay out of messages.
  const { origin, pathname } = new URL(source);
  return parseManifests(await download(source, () => {}, maxInputSize), origin + pathname);
}

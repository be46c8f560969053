import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import type { Emitted } from "./emit/index.js";
import { GeneratorError } from "./error.js";

/** Paths in the output folder that differ from what was emitted. */
export interface Changes {
  written: string[];
  removed: string[];
}

const statOf = (path: string): ReturnType<typeof lstatSync> => lstatSync(path, { throwIfNoEntry: false });

/** A checkout may have changed the line ends, or an editor added a BOM; it is the same file. */
const readText = (path: string): string => new TextDecoder().decode(readFileSync(path)).replaceAll("\r\n", "\n");

/** Plain files in the folder and one level below, where the generator's go. */
function filesIn(folder: string, prefix = ""): string[] {
  if (!statOf(folder)) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (entry.isFile()) return [prefix + entry.name];
    return entry.isDirectory() && !prefix ? filesIn(join(folder, entry.name), `${entry.name}/`) : [];
  });
}

/** Fails if a file that the generator does not own is in the way. */
export function findChanges(folder: string, { files, signature }: Emitted): Changes {
  const owned = new Map<string, string>();
  for (const path of filesIn(folder).filter((each) => /\.(ts|json)$/.test(each))) {
    const text = readText(join(folder, path));
    if (text.startsWith(signature(path))) owned.set(path, text);
  }
  for (const path of files.keys()) {
    if (!/^(\w[\w.-]*\/)?\w[\w.-]*$/.test(path))
      throw new GeneratorError(`${JSON.stringify(path)} is not a safe file name`);
    const parent = dirname(path);
    const blocked = parent !== "." && statOf(join(folder, parent))?.isDirectory() === false;
    if (blocked || (!owned.has(path) && statOf(join(folder, path)))) {
      throw new GeneratorError(
        `${join(folder, blocked ? parent : path)} is in the way, and this command did not generate it; move it or choose another folder`,
      );
    }
  }
  return {
    written: [...files.keys()].filter((path) => owned.get(path) !== files.get(path)),
    removed: [...owned.keys()].filter((path) => !files.has(path)),
  };
}

/**
 * Brings a folder in line with what was emitted, or on failure leaves it as it was. Everything is staged first and
 * then renamed into place; being synchronous, it runs no other code between two renames.
 */
export function writeOutput(folder: string, emitted: Emitted): Changes {
  const changes = findChanges(folder, emitted);
  const { written, removed } = changes;
  if (written.length + removed.length === 0) return changes;
  mkdirSync(folder, { recursive: true });
  const staging = mkdtempSync(join(folder, ".kubewire-"));
  const undo: (() => void)[] = [];
  const move = (from: string, to: string): void => {
    renameSync(from, to);
    undo.unshift(() => renameSync(to, from));
  };
  try {
    written.forEach((path, index) => writeFileSync(join(staging, `new-${index}`), emitted.files.get(path)!));
    [...written, ...removed].forEach((path, index) => {
      const target = join(folder, path);
      if (mkdirSync(dirname(target), { recursive: true })) undo.unshift(() => rmdirSync(dirname(target)));
      if (statOf(target)) move(target, join(staging, `old-${index}`));
      if (index < written.length) move(join(staging, `new-${index}`), target);
    });
  } catch (error) {
    for (const step of undo) step();
    rmSync(staging, { recursive: true });
    throw new GeneratorError(`could not write ${folder}, and left it as it was: ${(error as Error).message}`);
  }
  rmSync(staging, { recursive: true });
  for (const parent of new Set(removed.map((path) => join(folder, dirname(path))))) {
    if (readdirSync(parent).length === 0) rmdirSync(parent);
  }
  return changes;
}

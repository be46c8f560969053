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
import { readText } from "./read-text.js";

/** Paths in the output folder that differ from what was emitted. */
export interface Changes {
  written: string[];
  removed: string[];
}

const statOf = (path: string): ReturnType<typeof lstatSync> => lstatSync(path, { throwIfNoEntry: false });

/** Plain files in the folder and one level below, where the generator's go. */
function filesIn(folder: string, prefix = ""): string[] {
  if (!statOf(folder)) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (entry.isFile()) return [prefix + entry.name];
    return entry.isDirectory() && !prefix ? filesIn(join(folder, entry.name), `${entry.name}/`) : [];
  });
}

const inTheWay = (path: string): GeneratorError =>
  new GeneratorError(`${path} is in the way, and this command did not generate it; move it or choose another folder`);

/** Fails if a file that the generator does not own is in the way. */
export function findChanges(folder: string, { files, binaries = new Map(), kept = [], signature }: Emitted): Changes {
  const owned = new Map<string, string>();
  for (const path of filesIn(folder).filter((each) => /\.(ts|json)$/.test(each))) {
    const text = readText(join(folder, path));
    if (text.startsWith(signature(path))) owned.set(path, text);
  }
  const staleBinaries: string[] = [];
  for (const [path, { bytes, isOurs }] of binaries) {
    const stat = statOf(join(folder, path));
    const existing = stat?.isFile() ? readFileSync(join(folder, path)) : undefined;
    if (stat && !(existing && isOurs(existing))) throw inTheWay(join(folder, path));
    if (!existing?.equals(bytes)) staleBinaries.push(path);
  }
  for (const path of files.keys()) {
    if (!/^(\w[\w.-]*\/)?\w[\w.-]*$/.test(path))
      throw new GeneratorError(`${JSON.stringify(path)} is not a safe file name`);
    const parent = dirname(path);
    if (files.has(parent))
      throw new GeneratorError(`${parent} cannot be both a file and a folder; no group can have that name`);
    const blocked = parent !== "." && statOf(join(folder, parent))?.isDirectory() === false;
    if (blocked || (!owned.has(path) && statOf(join(folder, path)))) {
      throw inTheWay(join(folder, blocked ? parent : path));
    }
  }
  return {
    written: [...[...files.keys()].filter((path) => owned.get(path) !== files.get(path)), ...staleBinaries],
    removed: [...owned.keys()].filter((path) => !files.has(path) && !kept.includes(path)),
  };
}

const stagingPrefix = ".kubewire-";

/** Holds back a signal that would end the process until the synchronous `work` is over. */
function uninterrupted(work: () => void): void {
  const signals = (["SIGINT", "SIGTERM", "SIGHUP"] as const).filter((signal) => process.listenerCount(signal) === 0);
  const release = (): void => signals.forEach((signal) => process.off(signal, resend));
  function resend(signal: NodeJS.Signals): void {
    release();
    process.kill(process.pid, signal);
  }
  for (const signal of signals) process.on(signal, resend);
  try {
    work();
  } finally {
    // A signal that has arrived is handed over before the second turn of the event loop ends.
    setImmediate(() => setImmediate(release));
  }
}

/** Brings a folder in line with what was emitted, or on failure leaves it as it was. */
export function writeOutput(folder: string, emitted: Emitted): Changes {
  const changes = findChanges(folder, emitted);
  // Only a run that was killed outright leaves its staging folder.
  for (const name of statOf(folder) ? readdirSync(folder) : []) {
    if (name.startsWith(stagingPrefix) && /^\w{6}$/.test(name.slice(stagingPrefix.length)))
      rmSync(join(folder, name), { recursive: true });
  }
  if (changes.written.length + changes.removed.length > 0) uninterrupted(() => swap(folder, emitted, changes));
  return changes;
}

/** Everything is staged first and then renamed into place. */
function swap(folder: string, emitted: Emitted, { written, removed }: Changes): void {
  mkdirSync(folder, { recursive: true });
  const staging = mkdtempSync(join(folder, stagingPrefix));
  const undo: (() => void)[] = [];
  const move = (from: string, to: string): void => {
    renameSync(from, to);
    undo.unshift(() => renameSync(to, from));
  };
  try {
    written.forEach((path, index) =>
      writeFileSync(join(staging, `new-${index}`), emitted.files.get(path) ?? emitted.binaries!.get(path)!.bytes),
    );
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
}

import { posix } from "node:path";
import { groupBy, withSortedKeys } from "../../core/objects/values.js";
import { GeneratorError } from "../error.js";
import { protoFileName, type GoSource } from "../read/go-packages.js";
import { readArchive } from "./archive.js";
import { obtain, sha256, type Source } from "./source.js";

/** Content digests of one release's files. */
export interface Lock {
  release: string;
  digests: Record<string, string>;
}

/** Per repository, the folders that hold API packages. */
const apiFolders: Record<string, RegExp> = {
  api: /^[^/]+\/v[^/]+$/,
  apimachinery: /^pkg\/(apis\/meta\/v[^/]+|api\/resource|runtime|runtime\/schema|util\/intstr)$/,
  "apiextensions-apiserver": /^pkg\/apis\/[^/]+\/v[^/]+$/,
  "kube-aggregator": /^pkg\/apis\/[^/]+\/v[^/]+$/,
  metrics: /^pkg\/apis\/[^/]+\/v[^/]+$/,
};

const isDeclarationFile = (name: string): boolean =>
  name === protoFileName || (name.endsWith(".go") && !/_test\.go$|\.pb\.go$|generated/.test(name));

/** A lock for another release is out of date, and binds nothing. */
function checkDigest(lock: Lock | undefined, release: string, file: string, content: unknown): string {
  const digest = `sha256:${sha256(JSON.stringify(content))}`;
  if (lock?.release === release && lock.digests[file] !== digest) {
    throw new GeneratorError(
      `digest mismatch: ${file} of ${release} has ${digest}, but the lock says ${lock.digests[file] ?? "nothing"}`,
    );
  }
  return digest;
}

/** Where GitHub has a release's archive of one of Kubernetes' repositories, such as `api`. */
export const archiveUrl = (repository: string, release: string): string =>
  `https://github.com/kubernetes/${repository}/archive/refs/tags/kubernetes-${release}.tar.gz`;

const byKey = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);

/** The protos and Go declarations of a release, by paths such as `api/apps/v1/types.go`. */
export async function obtainDeclarations(
  source: Source,
  lock?: Lock,
): Promise<{ files: Map<string, string>; lock: Lock }> {
  const { release } = source;
  const files = new Map<string, string>();
  const digests: Record<string, string> = {};
  for (const [repository, folders] of Object.entries(apiFolders)) {
    const file = `${repository}.tar.gz`;
    const url = archiveUrl(repository, release);
    const isWanted = (path: string): boolean =>
      folders.test(posix.dirname(path)) && isDeclarationFile(posix.basename(path));
    const entries = await obtain(source, file, url, async (archive) => {
      const found = [...(await readArchive(file, archive, isWanted))].sort(byKey);
      if (!found.some(([path]) => path.endsWith(".proto")))
        throw new GeneratorError(`${file} holds no generated.proto`);
      digests[file] = checkDigest(lock, release, file, found);
      return found;
    });
    for (const [path, text] of entries) files.set(`${repository}/${path}`, text);
  }
  return { files, lock: { release, digests } };
}

/** A release as Go packages. `files` is what `obtainDeclarations` gives. */
export function releaseSource(files: Map<string, string>): GoSource {
  const packages = new Map(
    groupBy(files, ([path]) => `k8s.io/${posix.dirname(path)}`).map(([importPath, entries]) => [
      importPath,
      new Map(entries.map(([path, text]) => [posix.basename(path), text])),
    ]),
  );
  return {
    importPaths: [...packages.keys()].filter((importPath) => packages.get(importPath)!.has(protoFileName)),
    filesOf: (importPath) => packages.get(importPath) ?? new Map(),
    imported: [],
  };
}

/** Copies of swagger.json differ in layout and key order, so the digest covers its value. */
export function obtainSwagger(source: Source, lock?: Lock): Promise<{ document: unknown; lock: Lock }> {
  const { release } = source;
  const file = "swagger.json";
  const url = `https://raw.githubusercontent.com/kubernetes/kubernetes/v${release}/api/openapi-spec/swagger.json`;
  return obtain(source, file, url, (content) => {
    let document: { paths?: unknown; definitions?: unknown } | null;
    try {
      document = withSortedKeys(JSON.parse(new TextDecoder().decode(content))) as typeof document;
    } catch (error) {
      throw new GeneratorError(`${file} is not valid JSON: ${(error as Error).message}`);
    }
    if (!document?.paths || !document.definitions) throw new GeneratorError(`${file} has no paths or no definitions`);
    return { document, lock: { release, digests: { [file]: checkDigest(lock, release, file, document) } } };
  });
}

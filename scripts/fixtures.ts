// Gets the pinned release's compatibility fixtures and swagger.json, for the suites that compare with them.
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { readArchiveBytes } from "../src/generator/download/archive.js";
import { obtain } from "../src/generator/download/source.js";
import { archiveUrl, obtainSwagger } from "../src/generator/download/upstream.js";
import { GeneratorError } from "../src/generator/error.js";
import { loadLock } from "../src/generator/stored-facts.js";
import { pinnedSource, recipe } from "./recipe.js";
import { downloadedFolder } from "./tools.js";

const fixtureFolders = { api: "testdata/HEAD", "apiextensions-apiserver": "pkg/apis/testdata/HEAD" };

function obtainFixtures(repository: string, folder: string): Promise<Map<string, Buffer>> {
  const file = `${repository}.tar.gz`;
  return obtain(pinnedSource, file, archiveUrl(repository, pinnedSource.release), async (archive) => {
    const fixtures = await readArchiveBytes(file, archive, (path) => posix.dirname(path) === folder);
    if (fixtures.size === 0) throw new GeneratorError(`${file} holds no fixtures in ${folder}`);
    return fixtures;
  });
}

await recipe(async () => {
  const { document } = await obtainSwagger(pinnedSource, loadLock("swagger"));
  const fixtures: [string, Buffer][] = [];
  for (const [repository, folder] of Object.entries(fixtureFolders)) {
    fixtures.push(...(await obtainFixtures(repository, folder)));
  }

  // The suites take the folder's presence to mean that it is complete, so it gets its name last.
  const target = join(downloadedFolder, "upstream", pinnedSource.release);
  const staging = `${target}.partial`;
  rmSync(staging, { recursive: true, force: true });
  mkdirSync(join(staging, "fixtures"), { recursive: true });
  writeFileSync(join(staging, "swagger.json"), JSON.stringify(document));
  for (const [path, content] of fixtures) writeFileSync(join(staging, "fixtures", posix.basename(path)), content);
  rmSync(target, { recursive: true, force: true });
  renameSync(staging, target);
  return `${target}: swagger.json and ${fixtures.length} fixture files`;
});

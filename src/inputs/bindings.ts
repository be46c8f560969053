import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { createScheme, KubewireError, type Kind, type Scheme } from "kubewire/runtime";
import { kinds as builtInKinds } from "kubewire/scheme";

const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;

/** Runs the scheme module of a folder of generated bindings. Node 20 cannot import TypeScript by itself. */
async function kindsIn(folder: string): Promise<Kind[]> {
  const path = ["scheme.ts", "scheme.js"].map((name) => join(folder, name)).find(isFile);
  if (!path) throw new KubewireError(`${folder} has no scheme.ts; name the folder that "kubewire api" wrote`);
  const { createJiti } = await import("jiti");
  // The codecs read the runtime's cursor through live bindings, which jiti's interop would freeze.
  const loader = createJiti(import.meta.url, { fsCache: false, interopDefault: false });
  const { kinds } = await loader.import<{ kinds?: Kind[] }>(resolve(path)).catch((error: Error) => {
    throw new KubewireError(`cannot load ${path}: ${error.message.split("\n")[0]}`);
  });
  if (!Array.isArray(kinds)) throw new KubewireError(`${path} exports no kinds`);
  return kinds;
}

/** The kinds of some folders of generated bindings, and then the built-in kinds. */
export async function loadScheme(folders: string[] = []): Promise<Scheme<Kind>> {
  const generated: Kind[] = [];
  for (const folder of folders) generated.push(...(await kindsIn(folder)));
  return createScheme([...generated, ...builtInKinds]);
}

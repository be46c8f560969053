// `kubewire init`: copies examples/starter, and adds the files that a package cannot carry or that need filling in.
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { KubewireError } from "kubewire/runtime";
import { readText } from "../generator/read-text.js";

const packageFolder = dirname(createRequire(import.meta.url).resolve("kubewire/package.json"));

/** The operator's name in the starter's files. */
const starterName = "site-operator";

/** This leaves room for `-system` in the namespace's name. */
const longestName = 56;

/** A name that suits npm, an image and Kubernetes alike. */
function nameFor(folder: string): string {
  const words = basename(folder)
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? [starterName];
  return words.join("-").slice(0, longestName).replace(/-$/, "");
}

/** How the new project gets kubewire: from wherever this copy was installed from, or else from this copy. */
function kubewireSource(project: string): string {
  const asPath = (path: string): string => `file:${relative(project, path).replaceAll(sep, "/")}`;
  const installer = resolve(packageFolder, "../..");
  const manifest = join(installer, "package.json");
  const isInstalled = basename(dirname(packageFolder)) === "node_modules" && existsSync(manifest);
  const { dependencies, devDependencies } = isInstalled
    ? JSON.parse(readText(manifest))
    : ({} as Record<string, undefined>);
  const source: string | undefined = dependencies?.kubewire ?? devDependencies?.kubewire;
  if (source === undefined) return asPath(packageFolder);
  return source.startsWith("file:") ? asPath(resolve(installer, source.slice("file:".length))) : source;
}

function projectFiles(project: string): Record<string, string> {
  const name = nameFor(project);
  const starter = join(packageFolder, "examples/starter");
  const copied = readdirSync(starter).map((file) => [
    file,
    readFileSync(join(starter, file), "utf8").replaceAll(starterName, name),
  ]);
  const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;
  return {
    ...Object.fromEntries(copied),
    "package.json": json({
      name,
      private: true,
      type: "module",
      scripts: {
        test: "tsc && tsx --test operator.test.ts",
        dev: "tsx main.ts --dev",
        bundle: "node bundle.js",
        manifests: "tsx manifests.ts",
      },
      dependencies: { kubewire: kubewireSource(project), zod: "^4.6.7" },
      devDependencies: { "@types/node": "^20.19.43", esbuild: "^0.28.2", tsx: "^4.23.18", typescript: "^7.1.2" },
    }),
    "tsconfig.json": json({
      compilerOptions: {
        target: "es2023",
        module: "nodenext",
        types: ["node"],
        strict: true,
        skipLibCheck: true,
        noEmit: true,
      },
    }),
    ".gitignore": "node_modules\ndist\n",
    ".dockerignore": "*\n!dist/operator.mjs\n",
  };
}

/** Writes a new operator's project into the folder. If any of its files exists, it writes none. */
export function initProject(folder: string): void {
  if (!folder) throw new KubewireError("name the folder for the new project");
  mkdirSync(folder, { recursive: true });
  const files = projectFiles(realpathSync(folder));
  // `lstat` also finds a link that leads nowhere.
  const taken = Object.keys(files).filter((file) => lstatSync(join(folder, file), { throwIfNoEntry: false }));
  if (taken.length > 0) {
    throw new KubewireError(`${folder} already has ${taken.join(", ")}, so nothing was written; name a new folder`);
  }
  for (const [file, text] of Object.entries(files)) writeFileSync(join(folder, file), text, { flag: "wx" });
  console.error(`Wrote an operator to ${folder}. In that folder, run "npm install" and see README.md.`);
}

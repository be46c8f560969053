import { gzipSync } from "node:zlib";
import { build } from "esbuild";

/** A program as a browser would get it, with "kubewire" resolved from `folder` to a built or installed package. */
export async function bundleForBrowser(program: string, folder = ".") {
  const { outputFiles } = await build({
    stdin: { contents: program, resolveDir: folder },
    bundle: true,
    minify: true,
    format: "esm",
    platform: "browser",
    write: false,
    logLevel: "error",
    tsconfigRaw: {},
  });
  return outputFiles[0].text;
}

export const gzippedKilobytes = (code: string) => gzipSync(code, { level: 9 }).length / 1000;

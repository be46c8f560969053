import { readFile } from "node:fs/promises";
import { ConfigError } from "../../core/input/urls.js";

export async function readConfigFile(what: string, path: string): Promise<Buffer> {
  try {
    return await readFile(path);
  } catch (error) {
    // Someone may have pasted a key where its file's name belongs.
    const name =
      path.length < 1024 && !/[\r\n]|-----|^LS0t|^YXBp/.test(path)
        ? path
        : "(its content was given in place of a name)";
    throw new ConfigError(`cannot read ${what} ${name}: ${(error as NodeJS.ErrnoException).code}`);
  }
}

export async function readText(what: string, path: string): Promise<string> {
  return new TextDecoder().decode(await readConfigFile(what, path));
}

/** PEM that was given as text or as a file. */
export async function readPem(what: string, text?: string, path?: string): Promise<string | undefined> {
  if (text && path) throw new ConfigError(`${what} is given both as data and as a file`);
  const pem = path ? await readText(what, path) : text || undefined;
  if (pem !== undefined && !pem.includes("-----BEGIN ")) throw new ConfigError(`${what} is not in PEM form`);
  return pem;
}

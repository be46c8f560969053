// Mirrors `persister.Persist` in client-go's tools/clientcmd/config.go.
import { closeSync, ftruncateSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { retry } from "../../core/async/retry.js";
import { parseDocuments, textOf } from "../../yaml/documents.js";
import { printYaml } from "../../yaml/print.js";

type Tokens = Record<string, string>;

interface Kubeconfig {
  users: { name?: string; user: { "auth-provider": { config: Tokens } } }[];
}

/** Where the old tokens can simply be replaced, comments and layout stay. Otherwise it is printed anew, as by kubectl. */
function withTokens(text: string, file: string, user: string, tokens: Tokens): string {
  const parse = (content: string): unknown => parseDocuments(content, file)[0]?.value;
  const kubeconfig = parse(text) as Kubeconfig;
  const { config } = kubeconfig.users.find(({ name = "" }) => name === user)!.user["auth-provider"];
  // Any other character could be syntax where the old token stands.
  const isReplaceable = Object.entries(tokens).every(([key, token]) => config[key] && /^\w[\w.~+/=-]*$/.test(token));
  const edited =
    isReplaceable && Object.keys(tokens).reduce((all, key) => all.replace(config[key]!, tokens[key]!), text);
  Object.assign(config, tokens);
  return edited && isDeepStrictEqual(parse(edited), kubeconfig) ? edited : printYaml(kubeconfig);
}

/** In place, so that the file keeps its owner, its mode and its links, and may be a mount of its own. */
function overwrite(file: string, text: string): void {
  const descriptor = openSync(file, "r+");
  try {
    writeFileSync(descriptor, text);
    ftruncateSync(descriptor, Buffer.byteLength(text));
  } finally {
    closeSync(descriptor);
  }
}

/** Writes a user's OIDC tokens to a kubeconfig, under kubectl's lock. */
export async function saveTokens(file: string, user: string, tokens: Tokens): Promise<void> {
  const lock = `${file}.lock`;
  await retry(() => writeFileSync(lock, "", { flag: "wx" }), {
    attempts: 7,
    firstDelayMs: 20,
    shouldRetry: (error) => (error as NodeJS.ErrnoException).code === "EEXIST",
  });
  try {
    overwrite(file, withTokens(textOf(readFileSync(file), file), file, user, tokens));
  } finally {
    rmSync(lock);
  }
}

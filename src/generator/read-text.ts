import { readFileSync } from "node:fs";

/** Without a BOM, and with Unix line ends, since an editor or a checkout may have changed either. */
export const readText = (path: string): string => new TextDecoder().decode(readFileSync(path)).replaceAll("\r\n", "\n");

import { readFileSync } from "node:fs";

/** A page's TypeScript samples. One that others import names its file in a comment on its first line. */
export const samplesOf = (page: string) =>
  [...readFileSync(page, "utf8").matchAll(/^```(?:ts|typescript)\n(.*?)^```/gms)].map(([, code], index) => ({
    name: /^\/\/ ([\w.-]+\.ts)\n/.exec(code)?.[1] ?? `${page.replace(/\W/g, "-")}-${index + 1}.ts`,
    code,
  }));

/** On Node 24, an `import` of this module also loads all of `fetch`, which takes longer than a first request. */
export const http: typeof import("node:http") = process.getBuiltinModule("node:http");

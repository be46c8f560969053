// What the client loads on first use. It is one entry, because the build splits off a file for each entry's shared code.
export { applyManifest } from "./apply.js";
export { diffManifest } from "./diff.js";

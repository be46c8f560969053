import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

/** The peers are installed apart from the project, so that its own install stays small. */
export const peersFolder = resolve("test/bench/peers");

export const peerPath = (name: string) => createRequire(`${peersFolder}/`).resolve(name);

/** Undefined where the peer does not load, as client-node on Node 20. */
export const loadPeer = (name: string): Promise<any> =>
  import(pathToFileURL(peerPath(name)).href).catch((error) => {
    console.log(`${name} does not load on Node ${process.versions.node}: ${error.message.split("\n")[0]}`);
  });

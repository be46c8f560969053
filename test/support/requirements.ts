import { existsSync } from "node:fs";
import { sharedFolder, tools } from "../../scripts/tools.js";
import { pinnedRelease } from "../../src/generator/pin.js";
import { sharedPath } from "./shared.js";

/** What a suite can need beyond Node and npm, and how to provide it. */
export const requirements = {
  cluster: {
    met: () => Boolean(tools.apiServer() && tools.etcd() && tools.kubectl() && tools.openssl()),
    suites: "tests against a real API server",
    remedy:
      "install openssl; put micromamba on the PATH, or set KUBEBUILDER_ASSETS to a folder with kube-apiserver, etcd and kubectl",
  },
  controllerManager: {
    met: () => Boolean(tools.controllerManager()),
    suites: "tests of the example operator",
    remedy: "put micromamba on the PATH and unset KUBEBUILDER_ASSETS, or add kube-controller-manager to that folder",
  },
  legacyEtcd: {
    met: () => Boolean(tools.apiServer() && tools.legacyEtcd()),
    suites: "tests of the fallback from streaming lists",
    remedy: "put micromamba on the PATH and unset KUBEBUILDER_ASSETS",
  },
  streamingEtcd: {
    met: () => Boolean(tools.apiServer() && tools.streamingEtcd()),
    suites: "tests of streaming lists",
    remedy: "run on Debian with micromamba, or set KUBEBUILDER_ASSETS to a folder with etcd 3.5.13 or later",
  },
  openssl: {
    met: () => Boolean(tools.openssl()),
    suites: "tests that make certificates",
    remedy: "put openssl on the PATH",
  },
  upstream: {
    met: () => existsSync(sharedPath(`upstream/${pinnedRelease}`)),
    suites: "tests on upstream's fixtures and swagger.json",
    remedy: "run `npm run fixtures`",
  },
  shared: {
    met: () => existsSync(`${sharedFolder}/upstream`),
    suites: "tests on captured replies, real CRDs and the other reference material",
    remedy: "set KUBEWIRE_SHARED to the reference folder that CONTRIBUTING.md describes",
  },
  denoAndBun: {
    met: () => Boolean(tools.deno() && tools.bun()),
    suites: "tests in Deno and Bun",
    remedy: "put micromamba, or deno and bun, on the PATH",
  },
  goPrograms: {
    met: () => Boolean(tools.testNode() && tools.goPeer()),
    suites: "tests of exec, attach and port-forward, and against Go's client",
    remedy: "build them on Debian with `test/go/build .cache/tools/go`",
  },
  chromium: {
    met: () => Boolean(tools.chromium()),
    suites: "tests in a browser",
    remedy: "put chromium on the PATH",
  },
};

/** For `describe.runIf`. `npm test` ends by listing what is unmet. */
export const has = (...needs: (keyof typeof requirements)[]) => needs.every((need) => requirements[need].met());

import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { $, which } from "zx";
import { tools, toolsFolder } from "./tools.js";

async function fromCondaForge(folder: string, packages: string[]): Promise<void> {
  if (!(await which("micromamba", { nothrow: true }))) throw new Error("micromamba is not on the PATH");
  await $`micromamba create -y -q -p ${join(toolsFolder, folder)} -c conda-forge ${packages}`;
}

/** conda-forge's etcd is too old for streaming lists; Debian 13's is not, and runs unpacked. */
async function etcdFromDebian(): Promise<void> {
  const folder = join(toolsFolder, "etcd");
  const sources = await readFile("/etc/apt/sources.list.d/debian.sources", "utf8");
  const uri = /^URIs: (\S+)/m.exec(sources)?.[1];
  await mkdir(join(folder, "lists/partial"), { recursive: true });
  await writeFile(
    join(folder, "sources.list"),
    `deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${uri} trixie main\n`,
  );
  const options = [
    `Dir::Etc::sourcelist=${folder}/sources.list`,
    "Dir::Etc::sourceparts=-",
    `Dir::State::lists=${folder}/lists`,
    `Dir::Cache=${folder}`,
  ].flatMap((option) => ["-o", option]);
  const run = $({ cwd: folder, quiet: true });
  await run`apt-get ${options} update`;
  await run`apt-get ${options} download etcd-server`;
  await run`dpkg -x etcd-server_*.deb .`;
}

const installers = {
  apiServer: () => fromCondaForge("cluster", ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"]),
  streamingEtcd: etcdFromDebian,
  node24: () => fromCondaForge("node24", ["nodejs=24"]),
  newestNode: () => fromCondaForge("newest-node", ["nodejs>=26"]),
  deno: () => fromCondaForge("runtimes", ["deno", "bun"]),
} satisfies Partial<Record<keyof typeof tools, () => Promise<void>>>;

/** Installs the missing programs under `.cache/tools`. One that cannot be had is reported, and its suites skip. */
export async function installTools(...names: (keyof typeof installers)[]): Promise<void> {
  for (const name of names) {
    if (tools[name]()) continue;
    console.error(`Installing ${name} into .cache/tools`);
    await installers[name]().catch((error: Error) => console.error(`  not installed: ${error.message}`));
  }
}

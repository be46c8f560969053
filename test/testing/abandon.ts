// Starts a server and never stops it. With the argument "stay", it waits for its standard input to end.
import { startApiServer } from "kubewire/testing";

const { pids, folder } = await startApiServer();
console.log(JSON.stringify({ pids, folder }));
if (process.argv[2] === "stay") process.stdin.resume();

// Loaded before the operator, to stand in for a pod's own network: each of its ports becomes another one on loopback.
import { Server } from "node:net";

const ports = JSON.parse(process.env.POD_PORTS);
const { listen } = Server.prototype;
Server.prototype.listen = function (port) {
  if (!ports[port]) throw new Error(`the Deployment does not declare the port ${port}`);
  return listen.call(this, ports[port], "127.0.0.1");
};

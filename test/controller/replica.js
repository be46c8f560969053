// A manager that always has work, and prints when each reconcile starts. Usage: replica NAMESPACE LEASE IDENTITY
import { connect } from "kubewire/client";
import { createManager } from "kubewire/controller";
import { Namespace } from "kubewire/core/v1";

const [namespace, name, identity] = process.argv.slice(2);
let mustFreeze = false;
process.stdin.on("data", () => (mustFreeze = true)).on("end", () => process.exit(2));

const leaderElection = { namespace, identity, leaseMs: 4000, renewDeadlineMs: 3000, retryMs: 500 };
const manager = createManager(await connect(), { name, leaderElection });
const controller = manager.controller(Namespace, {
  reconcile() {
    console.log(JSON.stringify({ event: "working", at: Date.now() }));
    if (mustFreeze) {
      // The worst moment: more work is due, and starts before any timer when the process goes on.
      mustFreeze = false;
      controller.enqueue("default");
      process.kill(process.pid, "SIGSTOP");
    }
    return { requeueAfterMs: 50 };
  },
});
await manager.run();
process.stdin.destroy();

import { Fault } from "../../core/fault.ts";
import { readOrEmpty } from "../read-or-empty.ts";

const DOCKER =
  "In Docker, start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";
const WITHOUT = "For a repository that you trust, ORCHESTRATE_SANDBOX=none runs without a sandbox.";

const SWITCHES = [
  { name: "kernel.apparmor_restrict_unprivileged_userns", blocking: "1", cure: "0" },
  { name: "kernel.unprivileged_userns_clone", blocking: "0", cure: "1" },
  { name: "user.max_user_namespaces", blocking: "0", cure: "15000" },
];

/** Turns what bubblewrap or nsenter said into a cause and a cure. `read` gives a file of /proc/sys. */
export function diagnose(log: string, read: (path: string) => string = readOrEmpty): Fault {
  const fault = (message: string, remedy: string): Fault =>
    new Fault("sandbox-unavailable", message, `${remedy} ${WITHOUT}`, { reach: "run", log });
  if (log.includes("Unknown option")) {
    return fault("This bubblewrap is too old for the sandbox.", "Install bubblewrap 0.8 or later.");
  }
  const said = `The sandbox could not start: ${log.trim().split("\n")[0] || "bubblewrap ended without a word"}`;
  if (!/namespace|not permitted|permission denied|[ug]id map/i.test(log)) {
    return fault(said, "Check that the data folder is writable and that its disk has room.");
  }
  const off = SWITCHES.find(({ name, blocking }) => read(`/proc/sys/${name.replace(".", "/")}`).trim() === blocking);
  if (!off) return fault(said, `It needs user namespaces, and a /proc of its own. ${DOCKER}`);
  return fault(
    said,
    `This system restricts user namespaces, as Ubuntu does since 23.10. On the host, run \`sudo sysctl -w ${off.name}=${off.cure}\`, and put that setting in /etc/sysctl.d to keep it. ${DOCKER}`,
  );
}

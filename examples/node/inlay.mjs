import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

// Starts inlay-server from the PATH, and gives its port once it is ready.
export async function startInlay() {
  const flags = ["--port", "0", "--save", "", "--enable-test-commands", "yes"];
  const child = spawn("inlay-server", [...flags, "--exit-with-parent", "yes"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  for await (const line of createInterface({ input: child.stdout })) {
    const ready = /^inlay-server ready port=(\d+)/.exec(line);
    if (!ready) continue;
    child.stdout.resume(); // The log follows, and a full pipe would hold the server up.
    return { port: Number(ready[1]), stop: () => child.kill() };
  }
  throw new Error("inlay-server did not start");
}

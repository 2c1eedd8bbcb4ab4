// Plain JavaScript, because Node starts a thread from a file as it is.
import { pathToFileURL } from "node:url";
import { parentPort, workerData } from "node:worker_threads";

const { QuickJS, MAX_STACK_SIZE } = await import(pathToFileURL(workerData.library).href);

/** A machine's memory is freed only by a later collection, so a thread that holds more than this is not kept. */
const MAX_KEPT_BYTES = 64 * 1024 * 1024;
/** How long it waits for a reply before it says so. Most come sooner, and then cost no message. */
const IDLE_MS = 20;

// Each program gets a new machine and a port of its own: nothing of one can reach the next.
parentPort.on("message", async ({ wasm, source, input, memoryLimit, port }) => {
  const vm = await QuickJS.create({ wasm, memoryLimit, maxStackSize: MAX_STACK_SIZE });
  const post = vm.newFunction("post", (text) => {
    port.postMessage(text.toString());
    return vm.undefined;
  });
  let replies = 0;
  const idle = setTimeout(() => port.postMessage(replies), IDLE_MS);

  /** Calls into the machine with a string, and runs what that sets going. */
  function enter(target, text, ...before) {
    try {
      const result = vm.newString(text).consume((handle) => vm.callFunction(target, vm.undefined, ...before, handle));
      vm.executePendingJobs();
      idle.refresh();
      return result;
    } catch (error) {
      // The library's errors hold handles, which cannot cross to another thread.
      throw new Error(`${error.name}: ${error.message}`);
    }
  }

  const receive = enter(vm.evalCode(source, "prelude"), input, post);
  port.on("message", (text) => {
    replies++;
    enter(receive, text).dispose();
  });
  port.on("close", () => {
    clearTimeout(idle);
    vm.dispose();
    parentPort.postMessage(process.memoryUsage().external < MAX_KEPT_BYTES);
  });
});

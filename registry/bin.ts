/** The `pi` binary. It stays tiny, because it is the only code that no cache speeds up. */
import { dirname } from "node:path";
import { Bundles } from "./linker/bundles.ts";

const bundles = new Bundles(dirname(import.meta.dirname), (url) => import(url));
const registry = bundles.shared("registry/index.ts") as typeof import("./index.ts");
process.on("exit", () => bundles.saveCaches());
void registry.runBinary(bundles);

export type { Guarded } from "../../contracts/tui-screen.ts";

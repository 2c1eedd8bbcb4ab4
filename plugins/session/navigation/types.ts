export type { NavigateOptions } from "../../contracts/session-navigation.ts";

export interface ExecOptions {
  signal?: AbortSignal;
  /** In milliseconds. */
  timeout?: number;
  cwd?: string;
  /** The most bytes of both streams together; 256 MiB by default. More ends the program. */
  maxBuffer?: number;
}

export interface ExecResult {
  stdout: string;
  stderr: string;
  /** For a signal, 128 plus its number. A program that could not be started gives 1, with the reason in `stderr`. */
  code: number;
  /** It was stopped by the timeout, the signal or `maxBuffer`. */
  killed: boolean;
  truncated: boolean;
}

/** Runs a program, with no shell and no input. */
export type Exec = (command: string, args: string[], options?: ExecOptions) => Promise<ExecResult>;

declare module "pi-microkernel/plugin" {
  interface Services {
    exec: Exec;
  }
  interface Pi {
    exec: Exec;
  }
}

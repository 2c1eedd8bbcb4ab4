/** This session's standing. It survives reloads. */
export interface Standing {
  isTrusted?: boolean;
  /** The hash of each file that may run. Absent when any content may, as with `--approve`. */
  pins?: Pins;
  /** While the user's acceptance is being acted on, files that the accepted code imports are pinned as they come. */
  isAccepting?: boolean;
  /** The last question that the user turned down, so that it is not asked at every save. */
  declined?: string;
}

export interface Pins {
  pinnedAt: number;
  files: Record<string, string>;
}

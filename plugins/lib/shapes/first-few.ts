const MAX_SHOWN = 20;

/** The first of the problems with something, then a count of the rest. `describe` is called only for those shown. */
export function firstFew<T>(problems: T[], origin: string, describe: (problem: T) => string = String): string[] {
  const shown = problems.slice(0, MAX_SHOWN).map((problem) => describe(problem));
  return problems.length > MAX_SHOWN
    ? [...shown, `${origin} has ${problems.length - MAX_SHOWN} more to correct.`]
    : shown;
}

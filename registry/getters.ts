/** The verbs of `pi` and the members of `ctx` are getters, so that they follow the reloads of their services. */

/** Under this key an object has the function that its getters ask. */
export const RESOLVE = Symbol("resolve");

type Resolving = { [RESOLVE](name: string, service?: string): unknown };

/** Assigning to the property lets a plugin wrap a part of its own `pi` or `ctx`. */
function getter(name: string, service?: string): PropertyDescriptor {
  return {
    get(this: Resolving) {
      return this[RESOLVE](name, service);
    },
    set(this: object, value: unknown) {
      Object.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true });
    },
    enumerable: true,
    configurable: true,
  };
}

/** One getter for each name, shared by every `ctx`, so that they all have the same shape and cost little to make. */
const members = new Map<string, PropertyDescriptor>();

/** A `ctx`. Its members are its own and enumerable, so that they survive `{ ...ctx }`. */
export function createContext(names: string[], resolve: (name: string) => unknown): object {
  const context = Object.defineProperty({}, RESOLVE, { value: resolve });
  for (const name of names) {
    const member = members.get(name) ?? getter(name);
    members.set(name, member);
    Object.defineProperty(context, name, member);
  }
  return context;
}

/** Adds the verbs that a manifest lists to the object that every `pi` gets them from. */
export function declareVerbs(target: object, verbs: Record<string, string[]> = {}): void {
  for (const [service, names] of Object.entries(verbs))
    for (const name of names) if (!(name in target)) Object.defineProperty(target, name, getter(name, service));
}

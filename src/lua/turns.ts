/** A queue in which groups take turns, so that a long one cannot keep another waiting. */
export class Turns<T> {
  /** In the order of their turns. None is empty. */
  readonly #groups = new Map<string, Set<T>>();

  add(group: string, item: T): void {
    this.#groups.set(group, (this.#groups.get(group) ?? new Set<T>()).add(item));
  }

  /** False if the item was not waiting. */
  delete(group: string, item: T): boolean {
    const items = this.#groups.get(group);
    const found = items?.delete(item) ?? false;
    if (items?.size === 0) this.#groups.delete(group);
    return found;
  }

  take(): T | undefined {
    const [first] = this.#groups;
    if (!first) return undefined;
    const [group, items] = first;
    const [item] = items;
    this.#groups.delete(group);
    if (item !== undefined) items.delete(item);
    if (items.size > 0) this.#groups.set(group, items);
    return item;
  }
}

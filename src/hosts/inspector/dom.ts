export type Child = Node | string | false | undefined;

/** Builds an element. A string child is always a text node, so nothing that a tool says becomes markup. */
export function el<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  if (className !== "") element.className = className;
  return fill(element, children);
}

export function fill<T extends Element>(element: T, children: readonly Child[]): T {
  const fragment = new DocumentFragment();
  for (const child of children) if (child) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** Names an element, so that it keeps the focus, and stays open or shut, when its part is drawn again. */
export function named<T extends HTMLElement>(name: string, element: T): T {
  element.dataset.name = name;
  return element;
}

export function button(className: string, name: string, onClick: () => void, ...children: Child[]): HTMLButtonElement {
  const element = named(name, el("button", className, ...children));
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

export function disclosure(
  name: string,
  className: string,
  isOpen: boolean,
  head: Child[],
  ...body: Child[]
): HTMLElement {
  const element = named(name, el("details", className, named(`${name} summary`, el("summary", "", ...head)), ...body));
  element.open = isOpen;
  return element;
}

const drawn = new Map<string, readonly unknown[]>();

/** Draws the children of an element again, if any of what they are made from has changed. */
export function part(id: string, sources: readonly unknown[], build: () => readonly Child[]): void {
  if (drawn.get(id)?.every((source, at) => source === sources[at])) return;
  drawn.set(id, sources);
  const root = byId(id);
  const byName = (): Map<string, HTMLElement> =>
    new Map([...root.querySelectorAll<HTMLElement>("[data-name]")].map((each) => [each.dataset.name!, each]));
  const [before, focused] = [byName(), document.activeElement];
  fill(root, build());
  for (const [name, element] of byName()) {
    const earlier = before.get(name);
    if (earlier instanceof HTMLDetailsElement) (element as HTMLDetailsElement).open = earlier.open;
    if (earlier === focused) element.focus({ preventScroll: true });
  }
}

export const textPart = (id: string, text: string | undefined): void => part(id, [text], () => [text]);

/** To set the same value again would move the caret. */
export function setValue(id: string, value: string): void {
  const field = byId<HTMLInputElement>(id);
  if (field.value !== value) field.value = value;
}

export function bytes(count: number): string {
  return count < 1000 ? `${count} B` : `${(count / 1000).toFixed(1)} kB`;
}

export const number = (count: number): string => count.toLocaleString("en-US");

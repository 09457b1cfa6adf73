// Small helpers to build and update the DOM.
export type DomChild = Node | string | false | undefined;

/** Builds an element. A string child always becomes a text node, so a tool's text can never inject markup. */
export function el<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className: string,
  ...children: DomChild[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  if (className !== "") element.className = className;
  return fill(element, children);
}

export function fill<T extends Element>(element: T, children: readonly DomChild[]): T {
  const fragment = new DocumentFragment();
  for (const child of children) if (child) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** Names an element, so that `renderIfChanged` can restore its focus and its open or closed state. */
export function named<T extends HTMLElement>(name: string, element: T): T {
  element.dataset.name = name;
  return element;
}

export function button(
  className: string,
  name: string,
  onClick: () => void,
  ...children: DomChild[]
): HTMLButtonElement {
  const element = named(name, el("button", className, ...children));
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

export function disclosure(
  name: string,
  className: string,
  isOpen: boolean,
  summary: DomChild[],
  ...body: DomChild[]
): HTMLElement {
  const element = named(
    name,
    el("details", className, named(`${name} summary`, el("summary", "", ...summary)), ...body),
  );
  element.open = isOpen;
  return element;
}

const lastDependencies = new Map<string, readonly unknown[]>();

/** Rebuilds the children of the element `id`, if any dependency differs (by `===`) from the last time. */
export function renderIfChanged(id: string, dependencies: readonly unknown[], build: () => readonly DomChild[]): void {
  if (lastDependencies.get(id)?.every((dependency, index) => dependency === dependencies[index])) return;
  lastDependencies.set(id, dependencies);
  const root = byId(id);
  const byName = (): Map<string, HTMLElement> =>
    new Map([...root.querySelectorAll<HTMLElement>("[data-name]")].map((each) => [each.dataset.name!, each]));
  const [before, focused] = [byName(), document.activeElement];
  fill(root, build());
  for (const [name, element] of byName()) {
    const previous = before.get(name);
    if (previous instanceof HTMLDetailsElement) (element as HTMLDetailsElement).open = previous.open;
    if (previous === focused) element.focus({ preventScroll: true });
  }
}

export const renderText = (id: string, text: string | undefined): void => renderIfChanged(id, [text], () => [text]);

/** Sets a field's value only if it differs, because setting a value moves the caret. */
export function setValue(id: string, value: string): void {
  const field = byId<HTMLInputElement>(id);
  if (field.value !== value) field.value = value;
}

export function formatBytes(count: number): string {
  return count < 1000 ? `${count} B` : `${(count / 1000).toFixed(1)} kB`;
}

export const formatNumber = (count: number): string => count.toLocaleString("en-US");

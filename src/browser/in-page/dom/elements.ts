/**
 * A selector that survives reloads, rebuilds and unrelated edits. It has no positions and no generated names, and does
 * not depend on what else is on the page. The items of one list therefore share it, as they share their faults.
 */
export function selectorOf(element: Element): string {
  const steps = [stepOf(element, true)];
  let parent = parentOf(element);
  while (parent && parent !== document.body && parent !== document.documentElement) {
    if (steps.length === 3 || /^#|\[data-test/.test(steps[0] ?? "")) break;
    const step = stepOf(parent, false);
    if (step !== "div" && step !== "span") steps.unshift(step);
    parent = parentOf(parent);
  }
  return steps.join(" ");
}

export function parentOf(element: Element): Element | null {
  return element.parentElement ?? (element.parentNode instanceof ShadowRoot ? element.parentNode.host : null);
}

export function stepOf(element: Element, isSubject: boolean): string {
  const tag = CSS.escape(element.localName);
  if (tag === "html" || tag === "body") return tag;
  const id = element.getAttribute("id");
  if (id && !looksGenerated(id)) return `#${CSS.escape(id)}`;
  const attribute = (name: string): string => {
    const value = element.getAttribute(name);
    return value && value.length <= 40 && !looksGenerated(value) ? `[${name}=${JSON.stringify(value)}]` : "";
  };
  if (attribute("data-testid")) return `${tag}${attribute("data-testid")}`;
  const classes = [...element.classList]
    .map(classPart)
    .filter(Boolean)
    .slice(0, isSubject ? 2 : 1)
    .join("");
  if (!isSubject) return `${tag}${classes}`;
  return `${tag}${classes}${attribute("name") || (tag === "input" ? attribute("type") : "")}`;
}

export function looksGenerated(name: string): boolean {
  const counters = /^(radix|headlessui|react-aria|react-select|mui|mantine|base-ui|ember|rc|v)[-_:\d]/;
  const hashed = name.split(/[-_]/).some((part) => part.length >= 5 && /\d[a-z]/i.test(part));
  return !/^[a-z_][\w-]*$/i.test(name) || /\d{3}|^_+r_/i.test(name) || counters.test(name) || hashed;
}

export function classPart(name: string): string {
  // CSS modules keep the author's name beside a hash of the file.
  const [, authored] =
    /^(_[a-z][\w-]*?_)[a-z\d]{5}_\d+$/i.exec(name) ??
    /^[\w-]+-module__[\w-]{6}(__[\w-]+)$/.exec(name) ??
    /^([A-Za-z]+_[A-Za-z\d]+__)[\w-]{5}$/.exec(name) ??
    [];
  if (authored) return `[class*="${authored}"]`;
  const state =
    /^(is|has|js|ng|aos)-|(^|-)(active|open|show|shown|hover|focus|focused|selected|current|loaded|visible)$/;
  const styled = /^(css|sc|jsx|svelte|astro|emotion)-|^(?=(.*[A-Z]){2})[a-zA-Z]{5,7}$/;
  return looksGenerated(name) || /-\d/.test(name) || state.test(name) || styled.test(name) ? "" : `.${name}`;
}

export function shownText(element: Element): string {
  // biome-ignore lint/performance/useDomNodeTextContent: hidden text and scripts must be left out
  return (element instanceof HTMLElement ? element.innerText : element.textContent) ?? "";
}

export function wordingOf(element: Element): string {
  const text = shownText(element).trim();
  const label = text || ["aria-label", "alt", "placeholder"].map((name) => element.getAttribute(name)).find(Boolean);
  return shorten(label ?? "");
}

export function shorten(text: string): string {
  const letters = [...text.slice(0, 2000).replace(/\s+/g, " ").trim()];
  return letters.length > 40 ? `${letters.slice(0, 39).join("").trimEnd()}…` : letters.join("");
}

/** How a message refers to an element: `p.price ("€ 12")`. */
export function describeElement(element: Element): string {
  const wording = wordingOf(element);
  return `${stepOf(element, true)}${wording ? ` ("${wording}")` : ""}`;
}

export function allElements(root: Document | ShadowRoot = document): Element[] {
  return [...root.querySelectorAll("*")].flatMap((element) =>
    element.shadowRoot ? [element, ...allElements(element.shadowRoot)] : element,
  );
}

export function allRoots(): (Document | ShadowRoot)[] {
  return [document, ...allElements().flatMap((element) => element.shadowRoot ?? [])];
}

// These functions run among the page's scripts, and cannot call each other. The page can tamper with their results.

interface PageHooks {
  timers: Set<number>;
  queries: Set<string>;
}

type HookedWindow = Record<symbol, PageHooks | undefined>;

/** Records the media queries that scripts ask, and the short timers behind which content may still be waiting. */
export function installPageHooks(): void {
  const watch: PageHooks = { timers: new Set(), queries: new Set() };
  Object.defineProperty(window, Symbol.for("orchestrate.watch"), { value: watch });
  const { matchMedia, setTimeout, clearTimeout } = window as Window;
  let depth = 0;
  Object.assign(window, {
    matchMedia(query: string): MediaQueryList {
      if (watch.queries.size < 200) watch.queries.add(String(query));
      return matchMedia(query);
    },
    setTimeout(handler: TimerHandler, delay = 0, ...args: unknown[]): number {
      if (typeof handler !== "function") return setTimeout(handler, delay, ...args);
      const ownDepth = depth + 1;
      const id = setTimeout(() => {
        watch.timers.delete(id);
        depth = ownDepth;
        try {
          handler.apply(window, args);
        } finally {
          depth = 0;
        }
      }, delay);
      // Do not wait for a chain of timers: it is probably an endless loop.
      if (delay <= 1000 && ownDepth <= 2) watch.timers.add(id);
      return id;
    },
    clearTimeout(id: number): void {
      watch.timers.delete(id);
      clearTimeout(id);
    },
  });
}

export function pendingTimers(): number {
  return Number((window as unknown as HookedWindow)[Symbol.for("orchestrate.watch")]?.timers.size ?? 0);
}

export function scriptedQueries(): string {
  return [...((window as unknown as HookedWindow)[Symbol.for("orchestrate.watch")]?.queries ?? [])].join("\n");
}

export function restoreSessionStorage({ origin, items }: { origin: string; items: [string, string][] }): void {
  if (location.origin !== origin || items.length === 0 || sessionStorage.length > 0) return;
  for (const [key, value] of items) sessionStorage.setItem(key, value);
}

/** The kind of field that an element is or labels: "password", "text", "textarea" and so on. */
export function fieldType(element: Element): string {
  const field = (element instanceof HTMLLabelElement ? element.control : element) as HTMLInputElement | null;
  if (/password|one-time-code/.test(field?.autocomplete ?? "")) return "password";
  return field?.isContentEditable ? "textarea" : (field?.type ?? "");
}

/** The share of an element, from 0 to 1, that is inside the viewport and not cut off by an ancestor. */
export function shareInViewport(element: Element): Promise<number> {
  return new Promise((resolve) => {
    const observer = new IntersectionObserver(([entry]) => {
      observer.disconnect();
      resolve(entry?.intersectionRatio ?? 0);
    });
    observer.observe(element);
  });
}

// These functions run among the page's scripts, and cannot call each other. The page can tamper with their results.

interface PageHooks {
  /** `due` is the next time at which the timer fires. Content may still be waiting behind one that `isShort`. */
  timers: Map<number, { due: number; isShort: boolean }>;
  /** When a script last ran from a timer, or asked for a frame. */
  ranAt: number;
  sockets: WebSocket[];
  queries: Set<string>;
}

type HookedWindow = Record<symbol, PageHooks | undefined>;

/** Records the media queries that scripts ask, and the timers and sockets through which a page can change later. */
export function installPageHooks(): void {
  const watch: PageHooks = { timers: new Map(), ranAt: 0, sockets: [], queries: new Set() };
  Object.defineProperty(window, Symbol.for("orchestrate.watch"), { value: watch });
  const { matchMedia, setTimeout, setInterval, clearTimeout, requestAnimationFrame } = window as Window;
  const now = performance.now.bind(performance);
  let depth = 0;
  const schedule = (repeats: boolean, handler: TimerHandler, delay: number, args: unknown[]): number => {
    const ownDepth = repeats ? depth : depth + 1;
    const run = (): void => {
      if (repeats) timer.due = now() + Number(delay);
      else watch.timers.delete(id);
      watch.ranAt = now();
      depth = ownDepth;
      try {
        Reflect.apply(handler as () => void, window, args);
      } finally {
        depth = 0;
      }
    };
    const isCode = typeof handler === "function";
    // Do not wait for a chain of timers: it is probably an endless loop.
    const timer = { due: now() + Number(delay), isShort: isCode && !repeats && delay <= 1000 && ownDepth <= 2 };
    const id = (repeats ? setInterval : setTimeout)(isCode ? run : handler, delay, ...args);
    watch.timers.set(id, timer);
    return id;
  };
  const cancel = (id: number): void => {
    watch.timers.delete(id);
    clearTimeout(id);
  };
  Object.assign(window, {
    matchMedia(query: string): MediaQueryList {
      if (watch.queries.size < 200) watch.queries.add(String(query));
      return matchMedia(query);
    },
    setTimeout: (handler: TimerHandler, delay = 0, ...args: unknown[]) => schedule(false, handler, delay, args),
    setInterval: (handler: TimerHandler, delay = 0, ...args: unknown[]) => schedule(true, handler, delay, args),
    clearTimeout: cancel,
    clearInterval: cancel,
    requestAnimationFrame(callback: FrameRequestCallback): number {
      watch.ranAt = now();
      return requestAnimationFrame(callback);
    },
    WebSocket: new Proxy(WebSocket, {
      construct(target, args, subclass): WebSocket {
        const socket: WebSocket = Reflect.construct(target, args, subclass);
        // The sockets of Vite and Next.js only announce changed files, and a running app's files do not change.
        if (args[1] !== "vite-hmr" && !/\/_next\/[\w-]*hmr/.test(socket.url)) watch.sockets.push(socket);
        return socket;
      },
    }),
  });
}

export function pendingTimers(): number {
  const timers = (window as unknown as HookedWindow)[Symbol.for("orchestrate.watch")]?.timers.values() ?? [];
  return [...timers].filter(({ isShort }) => isShort).length;
}

export function hasUsedSocket(): boolean {
  return (window as unknown as HookedWindow)[Symbol.for("orchestrate.watch")]?.sockets.length !== 0;
}

/** When a script last ran of its own accord. Undefined if the page has a way to change within the next `ms`. */
export function restsSince(ms: number): number | undefined {
  const watch = (window as unknown as HookedWindow)[Symbol.for("orchestrate.watch")];
  if (!watch || watch.sockets.some(({ readyState }) => readyState !== WebSocket.CLOSED)) return undefined;
  const mayChange =
    [...watch.timers.values()].some(({ due }) => !(due > performance.now() + ms)) ||
    document.querySelector("meta[http-equiv=refresh i]") !== null;
  return mayChange ? undefined : watch.ranAt;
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

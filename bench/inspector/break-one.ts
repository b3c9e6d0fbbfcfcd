/**
 * Runs in the page, and shares no code with the inspector. Returns a style rule that breaks one element in the given way.
 * Each rule is tried out first, and is passed over if the page absorbs it or hides the result.
 */
export async function breakOne({
  kind,
  which,
}: {
  kind: string;
  which: "first" | "last";
}): Promise<string | undefined> {
  interface Attempt {
    element: Element;
    styles: string;
    shows(): boolean;
  }
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const box = (element: Element): DOMRect => element.getBoundingClientRect();
  const ink = (element: Element): DOMRect => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return range.getBoundingClientRect();
  };
  /** Whether the element is the uppermost at a point that `at` gives. */
  const isAt = (element: Element, at: () => [number, number]): boolean => {
    scrollBy({ top: at()[1] - innerHeight / 2, behavior: "instant" });
    return element.contains(document.elementFromPoint(...at()));
  };
  const start = (rect: DOMRect): [number, number] => [rect.left + 6, rect.top + 6];
  const shown = (selector: string): Element[] => {
    const all = [...document.querySelectorAll(selector)].filter((element) => {
      const { left, right, width, height } = box(element);
      const isVisible = element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
      return isVisible && left >= 0 && right <= innerWidth && width > 8 && height > 8;
    });
    return which === "first" ? all : all.reverse();
  };
  const pathOf = (element: Element): string => {
    const parent = element.parentElement;
    return parent && element !== document.body
      ? `${pathOf(parent)} > :nth-child(${[...parent.children].indexOf(element) + 1})`
      : "body";
  };
  /** The nearest ancestor with a border or a shadow. */
  const frameOf = (element: Element): Element | undefined => {
    const parent = element.parentElement;
    if (!parent || parent === document.body) return undefined;
    const { borderRightWidth, borderBottomWidth, borderRightColor, boxShadow } = getComputedStyle(parent);
    const hasBorder = borderRightWidth !== "0px" && borderBottomWidth !== "0px" && !borderRightColor.endsWith(", 0)");
    return hasBorder || boxShadow !== "none" ? parent : frameOf(parent);
  };
  const texts = shown("p, h1, h2, h3, h4, h5, h6").filter(
    (text) => text.children.length === 0 && text.textContent.trim().length > 12 && isAt(text, () => start(ink(text))),
  );
  const onto = (text: Element, movers: Element[], area: (mover: Element) => DOMRect): Attempt[] =>
    movers
      .filter((mover) => mover !== text && frameOf(mover) === frameOf(text))
      .filter((mover) => Math.abs(box(mover).top - box(text).top) < 400 && mover.textContent !== text.textContent)
      .filter((mover) => getComputedStyle(mover).position === "static")
      .map((mover) => ({
        element: mover,
        styles: `position: relative; z-index: 5; left: ${ink(text).left - area(mover).left}px; top: ${ink(text).top - area(mover).top}px;`,
        shows: () => isAt(mover, () => start(ink(text))),
      }));
  const inFrames = (elements: Element[], attempt: (element: Element, frame: Element) => Attempt): Attempt[] =>
    elements.flatMap((element) => {
      const frame = frameOf(element);
      return frame && box(frame).right < innerWidth - 20 ? attempt(element, frame) : [];
    });
  const itemsOf = (row: Element): Element[] => [...row.children].filter((item) => box(item).width > 0);
  const isRow = (items: Element[]): boolean =>
    items.length >= 3 &&
    items.every(
      (item) =>
        item.matches("a, button, img, svg, li:has(a)") && Math.abs(box(item).top - box(items[0] ?? item).top) < 8,
    );

  const attempts: Record<string, () => Attempt[]> = {
    "picture over a caption": () => {
      const pictures = shown("img").filter((image) => (image as HTMLImageElement).naturalWidth > 0);
      const large = pictures.filter((image) => box(image).width >= 40 && box(image).height >= 30);
      return texts.flatMap((text) => onto(text, large, box));
    },
    "text over text": () => texts.flatMap((text) => onto(text, texts, ink)),
    "text cut off": () =>
      texts.map((text) => ({
        element: text,
        styles: `white-space: nowrap; overflow: hidden; text-overflow: clip; width: ${ink(text).width / 2}px;`,
        shows: () => ink(text).right > box(text).right + 10,
      })),
    "wider than the window": () =>
      texts.map((text) => ({
        element: text,
        styles: "white-space: nowrap; letter-spacing: 40px;",
        shows: () => ink(text).right > innerWidth + 40 && isAt(text, () => [innerWidth - 6, ink(text).top + 6]),
      })),
    "text leaves its box sideways": () =>
      inFrames(texts, (text, frame) => ({
        element: text,
        styles: `white-space: nowrap; text-align: left; text-indent: ${box(frame).right - box(text).left - 30}px;`,
        shows: () => isAt(text, () => [box(frame).right + 12, ink(text).top + 6]),
      })),
    "text leaves its box below": () =>
      inFrames(texts, (text, frame) => {
        const height = ink(text).top - box(frame).top;
        return {
          element: frame,
          styles: `height: ${height}px; min-height: 0; margin-bottom: ${box(frame).height - height + 24}px;`,
          shows: () => height > 30 && ink(text).bottom > box(frame).bottom + 8 && isAt(text, () => start(ink(text))),
        };
      }),
    "picture or control leaves its box": () =>
      inFrames(shown("img, input[type=text], input[type=email], select"), (object, frame) => ({
        element: object,
        styles: `max-width: none; min-width: ${box(frame).right - box(object).left + 18}px; height: ${box(object).height}px;`,
        shows: () => isAt(object, () => [box(frame).right + 12, (box(object).top + box(object).bottom) / 2]),
      })),
    "last item drops": () =>
      shown("ul, ol, nav, div, p")
        .filter((row) => isRow(itemsOf(row)))
        .flatMap((row) =>
          [6, 24, 48, 96].map((less) => {
            const edges = itemsOf(row).flatMap((item) => [box(item).left, box(item).right]);
            return {
              element: row,
              styles: `box-sizing: content-box; flex: none; flex-wrap: wrap; width: ${Math.max(...edges) - Math.min(...edges) - less}px;`,
              shows: () => {
                const [first, ...others] = itemsOf(row).map(box);
                return others.filter(({ top }) => first && top >= first.bottom - 2).length === 1;
              },
            };
          }),
        ),
  };
  const sheet = document.head.appendChild(document.createElement("style"));
  try {
    for (const { element, styles, shows } of attempts[kind]?.() ?? []) {
      sheet.textContent = `${pathOf(element)} { ${styles.replaceAll(";", " !important;")} }`;
      if (shows()) return sheet.textContent;
    }
    return undefined;
  } finally {
    sheet.remove();
    scrollTo({ top: 0, behavior: "instant" });
  }
}

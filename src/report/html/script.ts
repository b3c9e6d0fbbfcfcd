/** Moves the divider of a comparison, and keeps a live page current without closing what the reader has opened. */
export const SCRIPT = `
const slide = (input) => input.closest(".comparison").style.setProperty("--split", input.value + "%");
addEventListener("input", ({ target }) => target.type === "range" && slide(target));

const regions = (root) => [...root.querySelectorAll("[data-region]")];
const sources = (root) => new Map(regions(root).map((region) => [region.id, region.outerHTML]));
let shown = sources(document);

function patch(next) {
  const fresh = sources(next);
  const focused = document.activeElement;
  const controls = [...document.querySelectorAll("details[id], input[id]")];
  if ([...fresh.keys()].join() !== [...shown.keys()].join()) document.body.replaceChildren(...next.body.childNodes);
  for (const region of regions(next)) {
    if (fresh.get(region.id) !== shown.get(region.id)) document.getElementById(region.id).replaceWith(region);
  }
  for (const old of controls.filter((control) => !control.isConnected)) {
    const control = document.getElementById(old.id);
    if (!control) continue;
    if (old.tagName === "DETAILS") control.open = old.open;
    else if (old.type === "range") slide(Object.assign(control, { value: old.value }));
    else control.checked = old.checked;
    if (old === focused || old === focused.parentNode) {
      (control.querySelector("summary") ?? control).focus({ preventScroll: true });
    }
  }
  shown = fresh;
  document.title = next.title;
}

async function refresh() {
  let live = true;
  if (!document.hidden) {
    const response = await fetch(location.href, { cache: "no-store" }).catch(() => undefined);
    const text = response?.ok ? await response.text().catch(() => "") : "";
    if (text) {
      const next = new DOMParser().parseFromString(text, "text/html");
      live = next.body.hasAttribute("data-live");
      patch(next);
    }
    document.getElementById("stale").hidden = Boolean(text);
  }
  if (live) setTimeout(refresh, 3000);
}
if (document.body.hasAttribute("data-live")) setTimeout(refresh, 3000);
`;

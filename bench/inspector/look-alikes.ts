import { PHOTO } from "./site.ts";

const PROSE = "A lighthouse keeper finds a bundle of letters, and sets out to deliver every one of them by hand.";
const slides = `<div class="box">${PROSE}</div>`.repeat(4);

/** Designs with the geometry of a fault. Each has class names of its own, so that they can share a page. */
// biome-ignore format: one design a line
export const LOOK_ALIKES: [name: string, body: string, css: string][] = [
  ["carousel, one slide at a time", `<div class="a"><div>${slides}</div></div>`, ".a{overflow:hidden}.a>div{display:flex}.a .box{flex:0 0 100%}"],
  ["carousel with the next slide peeking", `<div class="b"><div>${slides}</div></div>`, ".b{overflow:hidden}.b>div{display:flex;transform:translateX(-40px)}.b .box{flex:0 0 70%}"],
  ["slides that fade", '<div class="c"><p>First slide</p><p>Second slide</p></div>', ".c{display:grid}.c p{grid-area:1/1}.c p+p{opacity:0}"],
  ["ticker", `<div class="d"><p>${PROSE}</p></div>`, ".d{overflow:hidden}.d p{white-space:nowrap;animation:d 9s linear infinite}@keyframes d{to{translate:-100%}}"],
  ["closed drawer", `<nav class="e" aria-label="Shop"><a href="#">${PROSE}</a></nav>`, ".e{position:fixed;top:0;right:0;width:260px;transform:translateX(100%);background:#fff}"],
  ["collapsed panel", `<div class="f"><p>${PROSE}</p></div><details><summary>More</summary><p>${PROSE}</p></details>`, ".f{max-height:0;overflow:hidden}"],
  ["menu that opens on hover", `<div class="g"><button>Account</button><div class="box"><a href="#">Your orders</a></div></div><p>${PROSE}</p>`, ".g{position:relative}.g .box{display:none;position:absolute}.g:hover .box{display:block;top:100%}"],
  ["open dropdown", `<div class="h"><button aria-expanded="true">Sort</button><div class="box">Newest first</div></div><p>${PROSE}</p>`, ".h{position:relative}.h .box{position:absolute}"],
  ["dialog", `<div><dialog open class="i" aria-label="Basket">Added to your basket</dialog><p>${PROSE} ${PROSE}</p></div>`, ""],
  ["sticky header", "", "header{position:sticky;top:0}"],
  ["badge", '<button class="j">Basket<span>12</span></button>', ".j{position:relative}.j span{position:absolute;top:-6px;right:-8px;padding:2px 5px;border-radius:9px;background:#b00;color:#fff}"],
  ["screen-reader text", `<p><span class="k">${PROSE}</span><span class="l">${PROSE}</span>Price</p>`, ".k{position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0);white-space:nowrap}.l{position:absolute;left:-9999px}"],
  ["text replaced by a logo", '<a class="m" href="#">Harbour Books home page</a>', `.m{display:block;width:90px;height:30px;overflow:hidden;text-indent:100%;white-space:nowrap;background:url("${PHOTO}")}`],
  ["ellipsis", `<p class="n">${PROSE}</p>`, ".n{width:200px;overflow:hidden;white-space:nowrap;text-overflow:ellipsis}"],
  ["line clamp", `<p class="o">${PROSE}</p>`, ".o{width:200px;display:-webkit-box;-webkit-box-orient:vertical;-webkit-line-clamp:2;overflow:hidden}"],
  ["read more", `<div class="p">${PROSE}</div><button>Read more</button>`, ".p{width:200px;max-height:40px;overflow:hidden}"],
  ["scrolling containers", `<div class="box q" tabindex="0"><pre>${PROSE} ${PROSE}</pre></div><div class="box r" tabindex="0">${PROSE} ${PROSE}</div>`, ".q{overflow-x:auto}.r{width:200px;height:70px;overflow-y:auto}"],
  ["text on an image", `<div class="s"><img alt="Harbour" src="${PHOTO}"><h2>Summer reading</h2></div>`, ".s{position:relative}.s img{width:100%}.s h2{position:absolute;top:0;left:16px;color:#fff}"],
  ["avatar over a card's edge", `<div class="box t"><img alt="Author" src="${PHOTO}"><p>About the author</p></div>`, ".t{margin-top:50px}.t img{display:block;width:60px;height:60px;margin-top:-44px}"],
  ["stack of avatars", `<div class="u">${`<a href="#"><img alt="Reader" src="${PHOTO}"></a>`.repeat(4)}</div>`, ".u{display:flex}.u img{display:block;width:32px;height:32px;border-radius:50%}.u a+a{margin-left:-12px}"],
  ["watermark", '<div class="v"><span>01</span><h2>Choose a book</h2></div>', ".v{position:relative}.v span{position:absolute;font-size:60px;line-height:1;opacity:.12}"],
  ["boxes that overlap where nothing is drawn", '<div class="w"><p>Left</p><p>Right</p></div>', ".w p+p{margin-top:-40px;text-align:right}"],
  ["wider than a cell that has no visible edge", '<div class="z"><div class="box">Progress</div></div>', ".z{width:100px;box-shadow:inset 0 0 0 9999px transparent}.z .box{width:130px}"],
  ["card that lifts on hover", '<div class="row"><a href="#" class="box y">Atlas</a><a href="#" class="box y">Maps</a></div>', ".y:hover{transform:translateY(-3px) scale(1.03)}"],
  ["code that says undefined", "<p>It returns <code>undefined</code> or <code>NaN</code>. Ask Nancy.</p>", ""],
];

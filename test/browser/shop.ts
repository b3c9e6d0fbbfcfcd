/** A small app under the base path /shop/, with a page behind a login. */
export const SHOP = {
  "/shop/": `<h1>Books</h1><p id="state">Loading</p><ul></ul><input aria-label="Title"><button id="add">Add</button>
    <select aria-label="Format"><option>Paperback</option><option>Audio</option></select><input type="checkbox" id="gift">
    <button id="clear" onclick="if (confirm('Sure?')) document.querySelector('ul').replaceChildren()">Clear</button>
    <button id="pay" disabled>Pay</button><a href="account">Account</a><script>
    const show = (title) => document.querySelector("ul").append(Object.assign(document.createElement("li"), { textContent: title }));
    add.onclick = () => show(document.querySelector("input").value);
    fetch("api/books").then((r) => r.json()).then(
      (books) => { books.forEach(show); state.textContent = books.length ? "Ready" : "No books yet" },
      () => { state.textContent = "Could not load" })</script>`,
  "/shop/api/books": '["Atlas"]',
  "/shop/account": (request, response) =>
    request.headers.cookie === "user=reader"
      ? response
          .writeHead(200, { "content-type": "text/html" })
          .end(
            "<h1></h1><script>document.querySelector('h1').textContent = localStorage.name + sessionStorage.tab</script>",
          )
      : response.writeHead(302, { location: "/shop/welcome" }).end(),
  "/shop/welcome": `<form><input type="password" id="key"><button>Enter</button></form><script>
    document.forms[0].onsubmit = (event) => {
      event.preventDefault();
      if (key.value !== "right") return;
      document.cookie = "user=reader; path=/"; localStorage.name = "Reader "; sessionStorage.tab = "one"; location = "account" }</script>`,
};

// Search fetches each hit for an excerpt, which a browser forbids in a book opened from disk.
if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false;

addEventListener("DOMContentLoaded", () => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const parse = (html) => new DOMParser().parseFromString(html, "text/html");

  // Most of TeX's names for letters and signs are also HTML's. What needs typesetting is left out.
  function spell(tex) {
    const text = tex.slice(2, -2).replace(/\\([a-zA-Z]+)/g, (command, name) => {
      const sign = parse(`&${name};`).body.textContent;
      return sign.length === 1 ? sign : command;
    });
    return /[\\{}^_]/.test(text) ? "[formula]" : text;
  }

  // An excerpt comes from a page's prose, and not from its menus, code or TeX.
  function prose(html, anchor) {
    const article = parse(html).querySelector("article");
    const furniture = "h1, .headerlink, script, style, form, #explorable, pre, details.hide, " +
      "div.math, .claim-links, a.download, .toctree-wrapper";
    all(furniture, article).forEach((node) => node.remove());
    all("span.math", article).forEach((node) => (node.textContent = spell(node.textContent)));
    all("dt, dd", article).forEach((node) => node.append(" "));
    const part = (anchor && article.querySelector(`[id="${anchor.slice(1)}"]`)) || article;
    return part.textContent.replace(/\s+/g, " ");
  }

  // From disk a browser shows a linked file, and will neither save nor fetch it. It does run a
  // script, so _ext/downloads.py writes each notebook as one too.
  function saveFromDisk(event) {
    event.preventDefault();
    const address = event.currentTarget.href, script = document.createElement("script");
    script.src = `${address}.js`;
    script.onload = () => {
      const link = document.createElement("a");
      link.href = URL.createObjectURL(new Blob([window.notebook], { type: "application/x-ipynb+json" }));
      link.download = address.split("/").pop();
      link.click();
    };
    document.head.append(script);
  }

  // Calls `fit` whenever a node's width changes, as when its fold opens or the phone turns.
  function keepFitted(node, fit) {
    let width;
    new ResizeObserver(([{ contentRect }]) => {
      if (contentRect.width !== width) requestAnimationFrame(() => fit(node));
      width = contentRect.width;
    }).observe(node);
  }

  // An equation shrinks to fit, down to 70%. Past that it scrolls.
  function fitEquation(box) {
    const maths = box.querySelector("mjx-math");
    if (!maths || !box.clientWidth) return;
    box.style.fontSize = "";
    const number = box.querySelector(".eqno")?.offsetWidth ?? 0;
    const share = (box.clientWidth - number - 4) / maths.offsetWidth;
    if (share < 1) box.style.fontSize = `${Math.max(share, 0.7)}em`;
  }

  function fitTable(box) {
    for (const table of all(":scope > table.table", box)) {
      table.classList.remove("stacked");
      const names = all("thead tr:last-child th", table).map((cell) => cell.textContent.trim());
      if (!names.length || table.scrollWidth <= box.clientWidth + 1) continue;
      for (const cell of all("tbody tr > *", table)) {
        const empty = !cell.textContent.trim() && !cell.querySelector("img, mjx-container");
        if (!empty) cell.dataset.column = names[cell.cellIndex] ?? "";
      }
      table.classList.add("stacked");
    }
  }

  if (typeof Search !== "undefined") Search.htmlToText = prose;
  if (location.protocol === "file:") {
    all("a[href$='.ipynb']").forEach((link) => link.addEventListener("click", saveFromDisk));
  }
  all("table.dataframe").forEach((table) => table.classList.add("table")); // so that it is fitted too
  addEventListener("load", async () => {
    await window.MathJax?.startup?.promise;
    all("article div.math").forEach((box) => keepFitted(box, fitEquation));
    all("article :has(> table.table)").forEach((box) => keepFitted(box, fitTable));
  });
});

addEventListener("DOMContentLoaded", () => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];

  function filterClaims(form) {
    const rows = all(".claim details"), menus = all("select", form);
    for (const menu of menus) {
      const values = new Set(rows.map((row) => row.dataset[menu.name]).filter(Boolean));
      menu.append(...[...values].sort().map((value) => new Option(value)));
    }
    function update() {
      const words = form.elements.words.value.toLowerCase().split(/\s+/);
      for (const row of rows) {
        const chosen = menus.every(({ name, value }) => !value || row.dataset[name] === value);
        const text = row.textContent.toLowerCase();
        row.parentNode.hidden = !chosen || !words.every((word) => text.includes(word));
      }
      for (const part of all("section section:has(.claim)")) {
        part.hidden = !part.querySelector(".claim:not([hidden])");
      }
      form.querySelector("output").value = `${all(".claim:not([hidden])").length} of ${rows.length} claims`;
    }
    form.addEventListener("input", update);
    form.addEventListener("submit", (event) => event.preventDefault());
    form.hidden = false;
    update();
  }

  function openLinkedClaim() {
    document.getElementById(location.hash.slice(1))?.querySelector(":scope.claim > details")?.setAttribute("open", "");
  }

  all(".claims-filter").forEach(filterClaims);
  openLinkedClaim();
  addEventListener("hashchange", openLinkedClaim);
});

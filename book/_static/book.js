addEventListener("DOMContentLoaded", () => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];

  const GREEK = { α: "alpha", β: "beta", δ: "delta", κ: "kappa", λ: "lambda", ψ: "psi" };
  const spelt = (text) => text.toLowerCase().replace(/[αβδκλψ]/g, (letter) => GREEK[letter]);

  // A name and its number are one term, and a number is whole: "figure 1" is not in "figure 10".
  function searchTerms(query) {
    const terms = spelt(query).match(/(figure|table|lemma|theorem|section|appendix)\s+\S+|\S+/g) ?? [];
    return terms.map((term) => {
      const pattern = term.replace(/[^\w\s]/g, (sign) => (sign < "\x7f" ? `\\${sign}` : sign));
      return new RegExp(pattern.replace(/\s+/, "s? (\\S+ and )?") + (/\d$/.test(term) ? "(?!\\d)" : ""));
    });
  }

  function filterClaims(form) {
    const rows = all(".claim details"), menus = all("select", form), fields = all("[name]", form);
    for (const menu of menus) {
      const values = new Set(rows.map((row) => row.dataset[menu.name]).filter(Boolean));
      menu.append(...[...values].sort().map((value) => new Option(value)));
    }
    function update() {
      const terms = searchTerms(form.elements.words.value);
      for (const row of rows) {
        const chosen = menus.every(({ name, value }) => !value || row.dataset[name] === value);
        const text = spelt(row.textContent);
        row.parentNode.hidden = !chosen || !terms.every((term) => term.test(text));
      }
      for (const part of all("section section:has(.claim)")) {
        part.hidden = !part.querySelector(".claim:not([hidden])");
        all(`.toc-entry:has(> a[href="#${part.id}"])`).forEach((entry) => (entry.hidden = part.hidden));
      }
      form.querySelector("output").value = `${all(".claim:not([hidden])").length} of ${rows.length} claims`;
    }
    // The address holds the filter, so that it can be shared and outlives Back.
    function readAddress() {
      const query = new URLSearchParams(location.search);
      fields.forEach((field) => (field.value = query.get(field.name) ?? ""));
      update();
    }
    form.addEventListener("input", () => {
      const address = new URL(location);
      address.search = new URLSearchParams(fields.filter((f) => f.value).map((f) => [f.name, f.value]));
      history.replaceState(null, "", address);
      update();
    });
    form.addEventListener("submit", (event) => event.preventDefault());
    addEventListener("popstate", readAddress);
    form.hidden = false;
    readAddress();
  }

  function openLinkedClaim() {
    document.getElementById(location.hash.slice(1))?.querySelector(":scope.claim > details")?.setAttribute("open", "");
  }

  all(".claims-filter").forEach(filterClaims);
  openLinkedClaim();
  addEventListener("hashchange", openLinkedClaim);
});

// Sorting, filtering and paging. Without scripts, the tables are simply shown whole.
const PAGE = 25;
const collator = new Intl.Collator(undefined, { numeric: true });

// Numbers come first, by value; a collator alone would misplace -2 and 0.25.
function compare(a, b) {
  const [x, y] = [a, b].map((text) => (text.trim() ? Number(text) : NaN));
  if (isNaN(x) && isNaN(y)) return collator.compare(a, b);
  return isNaN(x) - isNaN(y) || x - y;
}

for (const listing of document.querySelectorAll(".listing")) {
  const table = listing.querySelector(".list");
  const search = listing.querySelector("input");
  const menus = [...listing.querySelectorAll("select")];
  const headings = [...table.tHead.rows[0].cells];
  const [status, more] = listing.querySelector(".paging").children;
  const rows = [...table.tBodies].map((element) => {
    const cells = [...element.rows[0].cells];
    const keys = cells.map((cell) => cell.dataset.value ?? cell.textContent);
    // The search covers the row's own contents, and not its neighbours'.
    const own = element.querySelectorAll(".own, .comparison td:nth-child(2)");
    const text = [...cells, ...own].map((cell) => cell.textContent).join("\n").toLowerCase();
    return { element, keys, text };
  });
  let limit = PAGE;

  const show = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const chosen = menus.filter((menu) => menu.selectedIndex > 0);
    const matches = rows.filter(
      ({ keys, text }) =>
        words.every((word) => text.includes(word)) &&
        chosen.every((menu) => keys[menu.dataset.column] === menu.value),
    );
    const shown = matches.slice(0, limit).map((row) => row.element);
    table.replaceChildren(table.tHead, ...shown);
    more.hidden = shown.length === matches.length;
    const [some, all] = [shown, matches].map((list) => list.length.toLocaleString("en"));
    const filtered = matches.length < rows.length ? " that match" : "";
    status.textContent = shown.length ? `Showing ${some} of ${all}${filtered}.` : "Nothing matches.";
  };

  for (const menu of menus) {
    const names = new Set(rows.map((row) => row.keys[menu.dataset.column]));
    menu.append(...[...names].sort(compare).map((name) => new Option(name, name)));
  }
  headings.forEach((heading, column) => {
    heading.onclick = () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows.sort((a, b) => sign * compare(a.keys[column], b.keys[column]));
      show();
    };
  });
  more.onclick = () => {
    limit = Infinity;
    show();
  };
  listing.oninput = show;
  listing.querySelector(".controls").hidden = false;
  show();
}

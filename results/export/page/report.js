const collator = new Intl.Collator(undefined, {numeric: true});

// Each config has a tbody of its own, with its notes. A missing figure sorts last in either direction.
function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const rows = Array.from(table.tBodies, body => ({body, ...body.rows[0].cells[heading.cellIndex].dataset}));
  rows.sort((a, b) => {
    if (a.text !== undefined) return sign * collator.compare(a.text, b.text);
    if (a.value === "" || b.value === "") return (a.value === "") - (b.value === "");
    return sign * (a.value - b.value);
  });
  for (const {body} of rows) table.append(body);
  table.querySelector("[aria-sort]").removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

for (const button of document.querySelectorAll(".ranking th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}

// Browsers break a line after any hyphen, and CSS cannot forbid it. A flag such as --max-num-seqs stays whole in a box of its own.
function keepWordsWhole(element) {
  for (const text of Array.from(element.childNodes).filter(node => node.nodeType === Node.TEXT_NODE)) {
    text.replaceWith(...text.data.split(/(\s+)/).map(word => {
      return word.includes("-") ? Object.assign(document.createElement("span"), {className: "part", textContent: word}) : word;
    }));
  }
}

document.querySelectorAll("p:not(.more p), .winner pre, dd, li, figcaption b").forEach(keepWordsWhole);
for (const details of document.querySelectorAll("details")) {
  const opened = () => details.closest("tbody").querySelectorAll(".more :is(p, code, pre)").forEach(keepWordsWhole);
  details.addEventListener("toggle", opened, {once: true});
}

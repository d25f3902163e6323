"use strict";
const form = document.querySelector("form");
const rows = Array.from(document.querySelectorAll(".check"), (element) => ({
  element,
  verdicts: element.dataset.verdicts.split(" "),
  text: element.textContent.toLowerCase(),
}));

function applyFilters() {
  const words = form.elements.search.value.toLowerCase().split(/\s+/);
  const wanted = new FormData(form).getAll("verdict");
  const onlyDiffering = form.elements.differing?.checked;
  let shown = 0;
  for (const { element, verdicts, text } of rows) {
    element.hidden =
      !verdicts.some((verdict) => wanted.includes(verdict)) ||
      !words.every((word) => text.includes(word)) ||
      (onlyDiffering && new Set(verdicts).size === 1);
    if (!element.hidden) shown += 1;
  }
  form.elements.count.value = `${shown} of ${rows.length} checks`;
}

form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
applyFilters();

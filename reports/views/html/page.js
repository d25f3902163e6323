/// <reference lib="es2022" />
"use strict";
// The page is whole without this script, which adds the filters and the buttons.

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const count = /** @type {HTMLOutputElement} */ (form.querySelector("output"));

/**
 * @param {ParentNode} parent
 * @param {string} selector
 */
function detailsIn(parent, selector) {
  return Array.from(parent.querySelectorAll("details")).filter((details) => details.matches(selector));
}

const groups = detailsIn(document, ".group").map((group) => ({
  group,
  rows: detailsIn(group, ".check").map((row) => ({
    row,
    verdicts: (row.dataset.verdicts ?? "").split(" "),
    text: (row.textContent ?? "").toLowerCase(),
  })),
}));

function applyFilters() {
  const choice = new FormData(form);
  const words = String(choice.get("search")).toLowerCase().split(/\s+/);
  const wanted = choice.getAll("verdict");
  const all = groups.flatMap(({ rows }) => rows);
  for (const { row, verdicts, text } of all) {
    row.hidden =
      !verdicts.some((verdict) => wanted.includes(verdict)) ||
      !words.every((word) => text.includes(word)) ||
      (choice.has("differing") && new Set(verdicts).size === 1);
  }
  const shown = all.filter(({ row }) => !row.hidden).length;
  for (const { group, rows } of groups) {
    group.hidden = rows.every(({ row }) => row.hidden);
    if (shown < all.length) group.open = true;
  }
  count.value = `${shown} of ${all.length} checks`;
}

/**
 * Opens what a link leads to, even if a filter hides it.
 * @param {string} hash
 */
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target?.closest("[hidden]")) {
    form.reset();
    applyFilters();
  }
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement?.closest("details")) fold.open = true;
  target?.scrollIntoView();
}

/**
 * A page that is served over plain HTTP has no clipboard, so the text is selected as well.
 * @param {HTMLButtonElement} button
 */
async function copy(button) {
  const text = /** @type {HTMLElement} */ (button.previousElementSibling);
  getSelection()?.selectAllChildren(text);
  try {
    await navigator.clipboard.writeText(text.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
}

document.querySelectorAll("button").forEach((button) => {
  button.addEventListener("click", () => copy(button));
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  button.hidden = false;
});
document.querySelectorAll("a").forEach((link) => link.addEventListener("click", () => reveal(link.hash)));

addEventListener("beforeprint", () => {
  const closed = detailsIn(document, ".fold:not([open]), .run:not([open])");
  for (const fold of closed) fold.open = true;
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
});

form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
applyFilters();
reveal(location.hash);

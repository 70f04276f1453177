// Conveniences on every page. Reading and deciding work without them.

const openMenus = () => document.querySelectorAll("details.menu[open]");

function closeMenusOutside(event) {
  for (const menu of openMenus()) {
    if (!menu.contains(event.target)) menu.open = false;
  }
}

document.addEventListener("click", closeMenusOutside);
document.addEventListener("focusin", closeMenusOutside);

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    for (const menu of openMenus()) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  }
  const search = document.getElementById("site-search");
  const typing = event.target.closest("input, textarea, select");
  const unwanted = event.ctrlKey || event.metaKey || localStorage.getItem("shortcuts-off");
  if (event.key === "/" && search && !typing && !unwanted) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});

document.addEventListener("click", async (event) => {
  if (event.target.closest("[data-print]")) window.print();

  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  window.getSelection().selectAllChildren(source);
  // The clipboard needs HTTPS or localhost. Elsewhere the text is left selected.
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(source.textContent);
    button.querySelector("span").textContent = "Copied";
  }
});

// The next page may arrive between the two halves of a double click, with its own Approve under
// the pointer. A second click whose first this page did not see must send nothing.
let sawFirstClick = false;
document.addEventListener("click", (event) => {
  sawFirstClick ||= event.detail === 1;
  if (event.detail > 1 && !sawFirstClick) event.preventDefault();
}, true);

// A page that has stopped refreshing must not pass for a current one.
document.addEventListener("htmx:afterRequest", (event) => {
  document.getElementById("connection-trouble").hidden = Boolean(event.detail.successful);
});

// A form that was refused is answered directly. This makes Back open its page afresh, and not ask
// whether to send the form again.
window.addEventListener("pagehide", () => history.replaceState(history.state, ""));

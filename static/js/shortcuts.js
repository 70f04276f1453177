// One-key shortcuts. An element names its key in data-key. They can be turned off, since speech
// input types letters by accident.

const SHORTCUTS_OFF = "shortcuts-off";
const FIELDS = "input, textarea, select";

function shortcutKey(event) {
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (modified || event.target.closest(FIELDS) || localStorage.getItem(SHORTCUTS_OFF)) return null;
  // There the arrows scroll a wide table, or select.
  if (event.key.startsWith("Arrow") && (event.shiftKey || event.target.closest(".scroll"))) return null;
  return event.key.toLowerCase();
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.closest("textarea")) event.target.blur();
  const key = shortcutKey(event);
  const target = [...document.querySelectorAll("[data-key]")].find(
    (element) => element.dataset.key === key && !element.hidden,
  );
  if (!target) return;
  // Leaving would lose a note or a reason that is half written.
  if (target.href && [...document.querySelectorAll("textarea")].some((each) => each.value)) return;
  event.preventDefault();
  const field = target.querySelector(FIELDS);
  // One stray key must never decide anything, so such a button only takes the focus.
  if (field || "confirm" in target.dataset) (field ?? target).focus();
  else target.click();
});

function showShortcuts() {
  const off = Boolean(localStorage.getItem(SHORTCUTS_OFF));
  for (const hint of document.querySelectorAll(".shortcut")) hint.hidden = off;
  const button = document.getElementById("shortcuts-switch");
  if (button) button.textContent = `Turn shortcuts ${off ? "on" : "off"}`;
}

document.getElementById("shortcuts-switch")?.addEventListener("click", () => {
  if (localStorage.getItem(SHORTCUTS_OFF)) localStorage.removeItem(SHORTCUTS_OFF);
  else localStorage.setItem(SHORTCUTS_OFF, "yes");
  showShortcuts();
});

showShortcuts();

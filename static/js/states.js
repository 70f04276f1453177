// Stepping through checkpoints by key, and what a rollback still needs. Both pages work without.

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // There the arrows move the caret, or scroll a wide table.
  if (event.target.closest("input, textarea, select, .scroll")) return;
  // Leaving would lose a note that is half written.
  if ([...document.querySelectorAll("textarea")].some((field) => field.value)) return;
  [...document.querySelectorAll("[data-key]")].find((link) => link.dataset.key === event.key)?.click();
});

function sayWhatIsNeeded(form) {
  const boxes = [...form.querySelectorAll("[name=acknowledge]")];
  const open = boxes.filter((box) => !box.checked).length;
  const counter = form.querySelector("[data-confirmed]");
  if (counter) counter.textContent = `${boxes.length - open} of ${boxes.length} confirmed`;

  const hint = form.querySelector("#still-needed");
  if (!hint) return;
  let needed = form.elements.reason.value.trim() ? "" : "Give a reason before you roll back.";
  if (open) needed = `Tick ${open === 1 ? "the last box" : `${open} boxes`} above before you roll back.`;
  hint.hidden = !needed;
  hint.lastElementChild.textContent = needed;
  // Still pressable, so that the browser leads to the first thing that is missing.
  form.querySelector(".button.primary").classList.toggle("not-yet", Boolean(needed));
}

for (const form of document.querySelectorAll("[data-rollback]")) {
  form.addEventListener("input", () => sayWhatIsNeeded(form));
  sayWhatIsNeeded(form);
}

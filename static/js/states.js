// What a rollback still needs. The page works without.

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

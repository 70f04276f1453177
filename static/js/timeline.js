// "Print" leads to the report in full, which then opens the print dialog once.
if (location.hash === "#print") {
  history.replaceState(null, "", location.pathname + location.search);
  window.addEventListener("load", () => window.print());
}

// Unfolding removes the link that had the focus, so hand the focus to the first new row.
document.addEventListener("htmx:beforeSwap", (event) => {
  const above = event.detail.target.closest(".fold")?.previousElementSibling;
  if (!above) return;
  document.addEventListener("htmx:afterSettle", () => {
    above.nextElementSibling.tabIndex = -1;
    above.nextElementSibling.focus({ preventScroll: true });
  }, { once: true });
});

// The queue keeps itself current without moving a row: rows change in place, a settled one is
// struck out, and new ones wait behind a button.

const rowsIn = (page) => [...page.querySelectorAll("[data-item]")];

document.addEventListener("keydown", (event) => {
  const move = { j: 1, k: -1 }[shortcutKey(event)];
  if (!move) return;
  const rows = rowsIn(document);
  const at = rows.indexOf(document.activeElement.closest("[data-item]"));
  const ahead = move > 0 ? rows.slice(at + 1) : rows.slice(0, Math.max(at, 0)).reverse();
  ahead.find((row) => !row.classList.contains("gone"))?.querySelector(".row-link").focus();
});

document.getElementById("queue-poll").addEventListener("htmx:afterRequest", (event) => {
  if (!event.detail.successful) return;
  const fresh = new DOMParser().parseFromString(event.detail.xhr.responseText, "text/html");
  if (!fresh.getElementById("queue")) return;
  const waiting = new Set(rowsIn(fresh).map((row) => row.dataset.item));

  for (const element of document.querySelectorAll("[data-live], #queue-count")) {
    const newer = fresh.getElementById(element.id);
    if (newer && !element.contains(document.activeElement)) {
      if (!newer.isEqualNode(element)) element.replaceWith(newer.cloneNode(true));
    } else if (!newer && element.closest(".tabs")) {
      element.textContent = "0";
    }
  }
  if (!rowsIn(document).length && waiting.size) {
    document.getElementById("queue").replaceWith(fresh.getElementById("queue"));
  }
  for (const row of rowsIn(document)) {
    const gone = !waiting.delete(row.dataset.item);
    row.classList.toggle("gone", gone);
    if (gone) row.querySelector(".queue-status").textContent = "No longer here";
  }
  const news = document.getElementById("queue-news");
  const words = `Show ${waiting.size} new item${waiting.size === 1 ? "" : "s"}`;
  news.hidden = !waiting.size;
  if (news.textContent !== words) news.textContent = words;
});

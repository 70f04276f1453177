// Back to a page that was opened by its address, or reloaded, looks to the server like a click.
// The page itself knows better, and sets the cookie that waypost/http/going_back.py reads.

if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") {
  document.cookie = "came_back=yes; path=/; max-age=600; samesite=lax";
}

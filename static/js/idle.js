// Warn before the idle timeout. Only the server knows when that is: work in another tab moves it,
// and activity is noted coarsely. So this asks, as a poll, which does not count as activity.
{
  const dialog = document.getElementById("idle");
  const [title, text, stay, signIn] = ["title", "text", "stay", "sign-in"].map((part) =>
    document.getElementById(`idle-${part}`),
  );
  const limit = dialog.dataset.limit * 60;
  const notice = Math.min(120, limit / 2);
  const TICK_SECONDS = 5;
  // The page's own request may have come too soon after the last to be noted.
  let askAt = Date.now() + (limit * 0.9 - notice) * 1000;
  let hasEnded = false;

  function show(heading, words) {
    if (title.textContent !== heading) title.textContent = heading;
    if (text.textContent !== words) text.textContent = words;
    stay.textContent = "Stay signed in";
    signIn.textContent = "Sign in again";
    signIn.search = new URLSearchParams({ next: location.pathname + location.search });
    stay.hidden = hasEnded;
    signIn.hidden = !hasEnded;
    if (!dialog.open) dialog.showModal();
    (hasEnded ? signIn : stay).focus();
  }

  async function ask({ asActivity = false } = {}) {
    askAt = Date.now() + TICK_SECONDS * 1000;
    const headers = asActivity ? {} : { "X-Poll": "1" };
    const answer = await fetch(dialog.dataset.session, { headers }).catch(() => null);
    if (!answer?.ok) return;
    const { person, seconds_left: left } = await answer.json();
    const hadEnded = hasEnded;
    hasEnded = person !== dialog.dataset.person;
    if (hasEnded) {
      askAt = Infinity;
      if (!hadEnded) show("You were signed out", "Sign in again to go on. What you typed into a form comes back.");
    } else if (left > notice) {
      askAt = Date.now() + (left - notice) * 1000;
      dialog.close();
    } else {
      const within = left > 60 ? "2 minutes" : "a minute";
      show("Are you still there?", `You will be signed out within ${within}, because nothing was opened or sent for a while.`);
    }
  }

  // A timer stands still while the computer sleeps, so this goes by the time of day.
  setInterval(() => Date.now() >= askAt && ask(), TICK_SECONDS * 1000);
  // The person may have signed in again in another tab.
  window.addEventListener("focus", () => hasEnded && ask());
  stay.addEventListener("click", () => ask({ asActivity: true }));
  dialog.addEventListener("cancel", () => hasEnded || ask({ asActivity: true }));
}

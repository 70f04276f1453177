// Text that was typed and not sent goes to the server before the person leaves the page, and is
// filled in again when they come back. Nothing is put in the browser's storage.
{
  const MARKED = "form:has([name=form_mark])";
  const TEXT = "textarea, input:not([type=hidden], [type=checkbox], [type=radio], [type=password])";
  const address = document.getElementById("idle").dataset.keep;
  const lastKept = new WeakMap();
  let leaving = false;

  const isTyped = (field) =>
    field.value !== field.defaultValue || ("typed" in field.dataset && field.closest(MARKED));
  const holdsText = (element) => [...element.querySelectorAll(TEXT)].some(isTyped);

  function contentOf(form) {
    const content = new URLSearchParams(new FormData(form));
    for (const secret of form.querySelectorAll("[type=password], [autocomplete=one-time-code]")) {
      content.delete(secret.name);
    }
    return content;
  }

  const unkeptForms = () =>
    [...document.querySelectorAll(MARKED)].filter((form) =>
      lastKept.has(form) ? lastKept.get(form) !== `${contentOf(form)}` : holdsText(form),
    );

  async function keep(form) {
    const body = contentOf(form);
    // After the session has ended, the text is kept too, and the answer leads to the sign-in.
    const answer = await fetch(address, { method: "POST", body, redirect: "manual" });
    if (!answer.ok && answer.type !== "opaqueredirect") throw new Error(answer.statusText);
    lastKept.set(form, `${body}`);
  }

  // The next page may be the one that shows the text, so it must not be asked for sooner.
  async function keepThen(event, forms, goOn) {
    if (leaving || !forms.length) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    try {
      for (const form of forms) await keep(form);
    } catch {
      if (!confirm("What you typed could not be kept. Leave this page anyway?")) return;
    }
    leaving = true;
    goOn();
    leaving = false;
  }

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]:not([href^='#'], [hx-get], [target], [download])");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    keepThen(event, unkeptForms(), () => link.click());
  }, true);

  document.addEventListener("submit", (event) => {
    const form = event.target;
    // What is sent needs no keeping, and what is discarded must not be kept again.
    const settled = form.closest(".unsent") ? document.querySelectorAll(MARKED) : [form];
    for (const each of settled) lastKept.set(each, `${contentOf(each)}`);
    // A form cannot be sent from within its own submit event, and the awaiting comes between.
    keepThen(event, unkeptForms(), () => form.requestSubmit(event.submitter));
  }, true);

  // Back, a bookmark or a closed tab cannot be held up.
  window.addEventListener("pagehide", () => {
    for (const form of unkeptForms()) navigator.sendBeacon(address, contentOf(form));
  });

  // A page's own refresh takes no text away. The page then says that it is out of date.
  document.addEventListener("htmx:beforeOnLoad", (event) => {
    const { xhr, target, elt } = event.detail;
    const replaces = xhr.status !== 204 && elt.getAttribute("hx-swap") !== "none";
    const lost = xhr.getResponseHeader("HX-Refresh") ? document : replaces && target;
    if (lost && holdsText(lost)) event.preventDefault();
  });
}

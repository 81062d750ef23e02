// Follows a log by adding to its end. Nothing moves while the reader is anywhere else.
"use strict";
{
  const MOST_LINES = 2000;
  const log = byId("log");
  const isAtEnd = () => log.scrollHeight - log.scrollTop - log.clientHeight < 24;
  const goToEnd = () => (log.scrollTop = log.scrollHeight);

  function dropOldest() {
    while (log.children.length > 1 && log.getElementsByClassName("line").length > MOST_LINES) {
      log.firstElementChild.remove();
      for (const link of document.querySelectorAll("[data-back-link]")) link.hidden = false;
      document.querySelector("[rel=prev]").href = log.firstElementChild.dataset.earlier;
    }
  }

  function add(update) {
    const lines = update.querySelector(".lines");
    const wasAtEnd = isAtEnd();
    log.dataset.stop = update.getElementById("log").dataset.stop;
    byId("log-notes").replaceWith(update.getElementById("log-notes"));
    if (!lines) return;
    byId("log-extent").replaceWith(update.getElementById("log-extent"));
    log.querySelector(".empty")?.remove();
    log.append(lines);
    if (wasAtEnd) {
      dropOldest();
      goToEnd();
    }
  }

  if ("fromEnd" in log.dataset) goToEnd();

  byId("updater")?.addEventListener("htmx:configRequest", ({ detail }) => {
    byId("log-held").hidden = isAtEnd();
    if (isAtEnd()) detail.parameters.since = log.dataset.stop;
  });
  byId("updater")?.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
    const update = new DOMParser().parseFromString(xhr.status === 200 ? xhr.responseText : "", "text/html");
    if (update.getElementById("log")) add(update);
  });
}

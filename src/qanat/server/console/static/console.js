// What all pages share. Each of them can be read and used without this.
"use strict";

const UPDATE_MS = 2000;
const FRESH_SECONDS = 10;
const NOTICE_MS = 30000;
const byId = (id) => document.getElementById(id);

// An update changes only what differs, so focus, scrolling and whatever the reader has opened or typed stay.
const USERS_OWN = new Set(["open", "value", "checked", "selected"]);
htmx.defineExtension("morph", {
  isInlineSwap: (style) => style === "morph",
  handleSwap: (style, target, fragment) =>
    style === "morph" &&
    Idiomorph.morph(target, fragment.children, {
      callbacks: {
        beforeNodeMorphed: (node) => !node.hasAttribute?.("data-still"),
        beforeAttributeUpdated: (name, node) => !USERS_OWN.has(name) || node.matches("progress, meter, [type=hidden]"),
      },
    }),
});

// Whatever has hx-trigger="due" is refreshed by this one clock.
const isPaused = () => byId("pause")?.getAttribute("aria-pressed") === "true";
const isInUse = () => document.querySelector(":popover-open") || !getSelection().isCollapsed;
function update() {
  showAge();
  if (document.hidden || isPaused() || isInUse()) return;
  for (const element of document.querySelectorAll("[hx-trigger~=due]")) {
    element.dispatchEvent(new Event("due"));
  }
}
setInterval(update, UPDATE_MS);
document.addEventListener("visibilitychange", update);

// A busy server leaves updates out, and gives those that it can to the pages that have waited longest.
let updatedAt = performance.now();
const ageInSeconds = () => Math.round((performance.now() - updatedAt) / 1000);
byId("updater")?.addEventListener("htmx:configRequest", ({ detail: { headers } }) => {
  headers["Qanat-Page-Age"] = ageInSeconds();
});
byId("updater")?.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  if (xhr.status === 200) updatedAt = performance.now();
  showAge();
});

// A page that has stopped updating must not pass for the present.
function showAge() {
  const pause = byId("pause");
  if (!pause) return;
  const seconds = ageInSeconds();
  const age = seconds < 120 ? `${seconds} s old` : `${Math.floor(seconds / 60)} min old`;
  const words = isPaused() ? "Paused" : isInUse() ? "Held" : seconds < FRESH_SECONDS ? "Live" : age;
  if (pause.textContent !== words) pause.textContent = words;
  pause.classList.toggle("stale", words !== "Live");
  pause.hidden = false;
}
showAge();

function report(trouble) {
  const banner = byId("trouble");
  const words = trouble && `${trouble} This page may be out of date.`;
  banner.hidden = !trouble;
  if (banner.textContent !== words) banner.textContent = words; // Or it is read aloud again.
}
document.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  if (xhr.status === 204 || xhr.status === 0) return; // 0 is also a request that a newer one has replaced.
  const cause = new DOMParser().parseFromString(xhr.status < 400 ? "" : xhr.responseText, "text/html");
  report(xhr.status < 400 ? "" : `${cause.querySelector("h1")?.textContent ?? `Status ${xhr.status}`}.`);
});
for (const silence of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(silence, () => report("The server does not answer."));
}

byId("pause")?.addEventListener("click", ({ currentTarget: button }) => {
  button.setAttribute("aria-pressed", !isPaused());
  update();
});

// What was said of a click would soon contradict a page that moves on.
if (byId("updater")) setTimeout(() => byId("notice")?.remove(), NOTICE_MS);

byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.qanatTheme = dataset.theme = isDark ? "light" : "dark";
});

// The browser's own way back keeps what was typed into a form that has been refused.
document.querySelector("[data-back]")?.addEventListener("click", (event) => {
  if (history.length < 2) return;
  event.preventDefault();
  history.back();
});

// A second click must not start a second run.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  if (form.isSent) event.preventDefault();
  form.isSent = true;
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.isSent = false;
});

document.addEventListener(
  "toggle",
  ({ target, newState }) => {
    if (newState === "open" && target.matches(".dialog")) {
      target.querySelector("input:not([type=hidden]), select, textarea, button[type=button]").focus();
    }
  },
  true,
);

// A popover, unlike a <dialog>, opens without a script, but lets Tab wander off behind it.
document.addEventListener("keydown", (event) => {
  const dialog = document.querySelector(".dialog:popover-open");
  if (event.key !== "Tab" || !dialog) return;
  const stops = [...dialog.querySelectorAll("a, button, select, textarea, input:not([type=hidden])")];
  const [edge, other] = event.shiftKey ? [stops[0], stops.at(-1)] : [stops.at(-1), stops[0]];
  if (event.target !== edge && dialog.contains(event.target)) return;
  event.preventDefault();
  other.focus();
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// On a phone, a row of links may be wider than the screen.
for (const link of document.querySelectorAll("nav [aria-current]")) {
  link.parentElement.scrollLeft = link.offsetLeft - innerWidth / 2;
}

// So may a graph, and it is the step that has failed or runs that must be in sight.
for (const graph of document.querySelectorAll(".graph")) {
  const box = (graph.querySelector(".node.bad") ?? graph.querySelector(".node.busy"))?.getBBox();
  if (box && box.x + box.width > graph.clientWidth) graph.scrollLeft = box.x - (graph.clientWidth - box.width) / 2;
}

// The editor is a plain textarea, and works without this. Nothing that is typed is kept in the browser.
"use strict";

(() => {
  const QUIET_MS = 600;
  const QUOTED_AROUND = 60;
  const [form, text, format, findings] = ["draft", "text", "format", "findings"].map(byId);
  const [numbers, faulty, file, mishap] = ["numbers", "faulty", "file", "mishap"].map(byId);
  const editor = text.parentElement;
  const remarks = () => [...findings.querySelectorAll("[data-line]")];
  let lines = text.value.split("\n");
  let marked = null;
  let checking;

  const lineHeight = () => parseFloat(getComputedStyle(text).lineHeight);
  const topOf = (line) => parseFloat(getComputedStyle(text).paddingTop) + (line - 1) * lineHeight() - text.scrollTop;

  // Only the numbers in view, so a long job costs no more than a short one.
  function draw() {
    const first = Math.max(Math.floor(text.scrollTop / lineHeight()) - 1, 1);
    const shown = Array.from({ length: text.clientHeight / lineHeight() + 4 }, (_, index) => first + index);
    numbers.textContent = shown.map((line) => (line <= lines.length ? line : " ")).join("\n");
    numbers.style.top = `${topOf(first)}px`;
    editor.style.setProperty("--gutter", `${Math.max(String(lines.length).length, 2) + 2.5}ch`);
    faulty.hidden = !marked;
    if (!marked) return;
    faulty.className = marked.matches(".bad") ? "bad" : "warn";
    faulty.style.top = `${topOf(marked.dataset.line)}px`;
  }

  // The server counts columns in code points.
  function around({ dataset: { line, column } }) {
    const characters = [...(lines[line - 1] ?? "")];
    return [characters.slice(0, column - 1), characters.slice(column - 1, column), characters.slice(column)];
  }

  function showFindings() {
    for (const remark of remarks()) {
      const [before, there, after] = around(remark);
      const [left, mark, right] = remark.querySelector("pre").children;
      left.textContent = before.slice(-QUOTED_AROUND).join("").trimStart();
      mark.textContent = there.join("") || " ";
      right.textContent = after.slice(0, QUOTED_AROUND).join("");
    }
    marked = remarks()[0];
    draw();
  }

  function jumpTo(remark) {
    const line = Number(remark.dataset.line);
    const before = around(remark)[0].join("").length;
    const offset = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, before);
    text.setSelectionRange(offset, offset);
    text.blur(); // Focusing brings the caret into view.
    text.focus();
    text.scrollTop = (line - 0.5) * lineHeight() - text.clientHeight / 2;
    marked = remark;
    draw();
  }

  function tell(words) {
    mishap.textContent = words;
    mishap.hidden = !words;
  }

  function dropCheck() {
    clearTimeout(checking);
    htmx.trigger("#check", "htmx:abort"); // Its lines would be those of older text.
  }

  function changed() {
    lines = text.value.split("\n");
    byId("outdated")?.removeAttribute("hidden");
    dropCheck();
    checking = setTimeout(() => htmx.trigger("#check", "quiet"), QUIET_MS);
    tell("");
    draw();
  }

  async function open(chosen) {
    if (chosen.size > file.dataset.mostBytes) return tell(`${chosen.name} is too large to be a job.`);
    try {
      const bytes = new Uint8Array(await chosen.arrayBuffer());
      const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2)] ?? "utf-8";
      text.value = new TextDecoder(encoding, { fatal: true }).decode(bytes); // A guess could change a password.
    } catch {
      return tell(`${chosen.name} cannot be read as text. Save it as UTF-8.`);
    }
    format.value = chosen.name.toLowerCase().match(/\.(json|sql)$/)?.[1] ?? "hocon";
    changed();
  }

  form.addEventListener("input", ({ target }) => {
    if (target === file) return;
    const isUntouched = !text.value.trim() || [...format.options].some((each) => each.dataset.example === text.value);
    if (target === format && isUntouched) text.value = format.selectedOptions[0].dataset.example;
    changed();
  });
  text.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(text);

  byId("open").addEventListener("click", () => file.click());
  file.addEventListener("change", async () => {
    if (file.files.length) await open(file.files[0]);
    file.value = "";
  });

  findings.addEventListener("click", (event) => {
    if (!event.target.matches("a[href='#text']")) return;
    event.preventDefault();
    jumpTo(event.target.closest("[data-line]"));
  });

  // Tab is left alone, so that it always leaves the editor.
  let visited = null;
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      byId(byId("send").disabled ? "check" : "send").click();
    } else if (event.key === "F8" && remarks().length) {
      event.preventDefault();
      visited = remarks()[(remarks().indexOf(visited) + 1) % remarks().length];
      jumpTo(visited);
    }
  });

  // A refusal comes as findings too, under its own status.
  const isFindings = (xhr) => xhr.status > 0 && !/^\s*(<!doctype|\{)/i.test(xhr.responseText);
  form.addEventListener("htmx:beforeRequest", ({ target }) => {
    if (target.id === "check") clearTimeout(checking);
    else dropCheck();
  });
  findings.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (detail.xhr.status < 400 || !isFindings(detail.xhr)) return;
    Object.assign(detail, { shouldSwap: true, isError: false });
  });
  form.addEventListener("htmx:afterRequest", (event) => {
    const { xhr, requestConfig } = event.detail;
    if (xhr.status >= 400 && isFindings(xhr)) event.stopPropagation();
    if (!isFindings(xhr) || requestConfig.triggeringEvent?.type === "quiet") return;
    (event.target.id === "look" && xhr.status === 200 ? byId("previewed") : findings).scrollIntoView({ block: "nearest" });
  });
  findings.addEventListener("htmx:afterSwap", () => {
    showFindings();
    byId("verdict").textContent = findings.querySelector(".heading").innerText;
  });

  // The rows come later, and below the window's edge. Whoever has gone on typing is left there.
  byId("main").addEventListener("htmx:afterSettle", ({ target }) => {
    if (target.id === "preview" && target.querySelector(".sink") && document.activeElement === byId("look")) {
      target.scrollIntoView();
    }
  });

  // Going to the login page would lose the text.
  document.addEventListener("htmx:beforeOnLoad", (event) => {
    if (!event.detail.xhr.getResponseHeader("HX-Refresh")) return;
    event.preventDefault();
    tell("Your login has ended. Log in again in another tab, and then go on here.");
  });

  for (const id of ["open", "keys", "numbers"]) byId(id).hidden = false;
  editor.classList.add("numbered");
  showFindings();
})();

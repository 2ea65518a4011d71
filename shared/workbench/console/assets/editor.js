import { ask, find } from "./server.js";

const RUN_AFTER_MS = 120;
const MAX_COMPLETIONS = 8;

/**
 * The text area is clear, and lies over the server's painting of the same text.
 * @param {HTMLFormElement} form
 */
export function startEditor(form) {
  const text = find("textarea", HTMLTextAreaElement, form);
  const painted = find("#painted", HTMLElement, form);
  const results = find("#results", HTMLElement, form);
  const source = find("[name=source]", HTMLSelectElement, form);
  const completion = startCompletion(form, text);
  let edits = 0;
  let ran = -1;
  let timer = 0;

  async function run() {
    const edit = edits;
    const html = await ask("/_/run", new FormData(form));
    if (edit !== edits || html === undefined) return;
    results.innerHTML = html;
    const marked = results.querySelector("template");
    if (marked) [painted.innerHTML, ran] = [marked.innerHTML, edit];
  }

  async function changed() {
    const edit = ++edits;
    find("[name=file]", HTMLElement, form).hidden = source.value !== "upload";
    text.rows = Math.min(Math.max(text.value.split("\n").length + 2, 8), 24);
    clearTimeout(timer);
    timer = setTimeout(run, RUN_AFTER_MS);
    const fields = new FormData();
    fields.set("query", text.value);
    const html = await ask("/_/highlight", fields);
    if (edit !== edits || ran === edit) return;
    if (html === undefined) painted.textContent = text.value;
    else painted.innerHTML = html;
  }

  form.addEventListener("input", (event) => {
    if (event.target !== form.elements.namedItem("name")) void changed();
  });
  text.addEventListener("scroll", () => painted.scrollTo(text.scrollLeft, text.scrollTop));
  text.addEventListener("keydown", (event) => {
    if (completion.takes(event)) {
      event.preventDefault();
    } else if ((event.ctrlKey || event.metaKey) && event.key === "s") {
      event.preventDefault();
      form.requestSubmit(find("#save", HTMLElement, form));
    }
  });
  results.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement) || !target.matches(".fix") || ran !== edits) return;
    replace(text, Number(target.dataset.start), Number(target.dataset.end), target.dataset.text ?? "");
    completion.close();
  });
  void changed();
}

/**
 * @param {HTMLTextAreaElement} text
 * @param {number} start
 * @param {number} end
 * @param {string} insert
 */
function replace(text, start, end, insert) {
  text.focus();
  text.setSelectionRange(start, end);
  document.execCommand("insertText", false, insert); // nothing newer keeps the undo history
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLTextAreaElement} text
 */
function startCompletion(form, text) {
  const list = find("#completions", HTMLElement, form);
  const words = [...find("#words", HTMLDataListElement, form).options];
  /** @type {HTMLOptionElement[]} */
  let offered = [];
  let chosen = 0;
  let start = 0;

  function draw() {
    list.hidden = offered.length === 0;
    list.replaceChildren(
      ...offered.map((word, i) => {
        const item = document.createElement("li");
        const detail = document.createElement("span");
        detail.textContent = word.dataset.detail ?? "";
        item.append(word.value, detail);
        item.role = "option";
        item.ariaSelected = String(i === chosen);
        item.addEventListener("mousedown", (event) => {
          event.preventDefault();
          accept(word);
        });
        return item;
      }),
    );
  }

  function close() {
    offered = [];
    draw();
  }

  /** @param {HTMLOptionElement} word */
  function accept(word) {
    replace(text, start, text.selectionStart, word.value);
    close();
  }

  /** @param {string} typed */
  function starting(typed) {
    const lower = typed.toLowerCase();
    if (words.some((word) => word.value.toLowerCase() === lower)) return [];
    return words.filter((word) => word.value.toLowerCase().replace(/^\[/, "").startsWith(lower)).slice(0, MAX_COMPLETIONS);
  }

  text.addEventListener("input", () => {
    const lines = text.value.slice(0, text.selectionStart).split("\n");
    const line = lines.at(-1) ?? "";
    let typed = /[\p{L}_][\p{L}\d_.]*$/u.exec(line)?.[0] ?? "";
    offered = typed.length > 1 ? starting(typed) : [];
    if (offered.length === 0 && typed.includes(".")) {
      typed = typed.slice(typed.indexOf(".") + 1); // after a source's alias
      offered = starting(typed);
    }
    [chosen, start] = [0, text.selectionStart - typed.length];
    list.style.left = `calc(${line.length - typed.length}ch + 8px - ${text.scrollLeft}px)`;
    list.style.top = `calc(${lines.length}lh + 14px - ${text.scrollTop}px)`;
    draw();
  });
  text.addEventListener("blur", close);
  text.addEventListener("click", close);

  /** Reports whether a key was the list's. @param {KeyboardEvent} event */
  function takes({ key }) {
    const word = offered[chosen];
    if (!word) return false;
    if (key === "Tab" || key === "Enter") {
      accept(word);
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      chosen = (chosen + (key === "ArrowDown" ? 1 : offered.length - 1)) % offered.length;
      draw();
    } else {
      if (["Escape", "ArrowLeft", "ArrowRight", "Home", "End"].includes(key)) close();
      return key === "Escape";
    }
    return true;
  }
  return { takes, close };
}

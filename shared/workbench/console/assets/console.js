import { startEditor } from "./editor.js";
import { ask, find } from "./server.js";

const main = find("#view", HTMLElement);
const jobs = find("#job", HTMLSelectElement);
const answer = find("#answer", HTMLElement);
const defaults = document.body.dataset;
/** These hold what a person types, so only their live parts are drawn again. */
const forms = ["explorer", "query"];
/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();
let visit = 0;
let pressed = false;

/**
 * Replaces an element's content, unless that would take away a selection or a click.
 * @param {Element} element
 * @param {string | undefined} html
 */
function show(element, html) {
  const selection = getSelection();
  const selected = selection && !selection.isCollapsed && element.contains(selection.anchorNode);
  if (html === undefined || html === shown.get(element) || (shown.has(element) && (pressed || selected))) return false;
  const places = [...element.querySelectorAll(".scroll")].map((box) => [box.scrollLeft, box.scrollTop]);
  element.innerHTML = html;
  element.querySelectorAll(".scroll").forEach((box, i) => box.scrollTo(places[i]?.[0] ?? 0, places[i]?.[1] ?? 0));
  shown.set(element, html);
  return true;
}

/** @param {HTMLElement} element */
async function refresh(element) {
  const { live = "", form, fields = "" } = element.dataset;
  const query = new URLSearchParams();
  if (form) {
    const values = new FormData(find(`#${form}`, HTMLFormElement));
    for (const name of fields.split(" ")) query.set(name, String(values.get(name)));
  }
  const began = visit;
  const html = await ask(live, query);
  if (began === visit) show(element, html);
}

function refreshAll() {
  return Promise.all([...document.querySelectorAll("[data-live]")].filter((e) => e instanceof HTMLElement).map(refresh));
}

async function open() {
  const [view, job] = (location.hash.slice(1) || `${defaults.view}/${defaults.job}`).split("/");
  if (job) jobs.value = decodeURIComponent(job);
  if (jobs.selectedIndex < 0) jobs.selectedIndex = 0;
  const links = [...document.querySelectorAll("nav a")].filter((e) => e instanceof HTMLAnchorElement);
  const name = links.some((link) => link.dataset.view === view) ? view : defaults.view;
  for (const link of links) {
    link.href = `#${link.dataset.view}/${jobs.value}`;
    link.ariaCurrent = link.dataset.view === name ? "page" : null;
  }
  find("#picker", HTMLElement).hidden = name === "overview";
  answer.replaceChildren();
  delete main.dataset.live;
  shown.delete(main);
  const began = ++visit;
  main.inert = true; // what is typed into the last view now would be lost
  const html = await ask(`/_/${name}`);
  if (began !== visit) return;
  main.inert = false;
  show(main, html);
  main.dataset.view = name;
  if (!forms.includes(name ?? "")) main.dataset.live = `/_/${name}`;
  const editor = main.querySelector("#editor");
  if (editor instanceof HTMLFormElement) startEditor(editor);
  await refreshAll();
}

/** Each round waits for the last, so a slow server is never flooded. */
async function poll() {
  if (!document.hidden) {
    const banner = find("#banner", HTMLElement);
    if (show(banner, await ask("/_/banner"))) {
      const chosen = jobs.value;
      jobs.innerHTML = banner.querySelector("template")?.innerHTML ?? jobs.innerHTML;
      jobs.value = chosen;
      if (jobs.selectedIndex < 0) jobs.selectedIndex = 0;
    }
    await refreshAll();
  }
  setTimeout(poll, Number(defaults.every));
}

main.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!(event.target instanceof HTMLFormElement)) return;
  const path = event.submitter?.getAttribute("formaction") ?? event.target.getAttribute("action") ?? "";
  answer.innerHTML = (await ask(path, new FormData(event.target))) ?? "";
  await refreshAll();
});
main.addEventListener("change", refreshAll);
answer.addEventListener("click", () => answer.replaceChildren());
jobs.addEventListener("change", () => (location.hash = `${main.dataset.view}/${jobs.value}`));
addEventListener("pointerdown", () => (pressed = true));
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (pressed = false));
addEventListener("hashchange", open);
await open();
await poll();

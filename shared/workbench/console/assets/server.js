/**
 * Returns the element that a selector finds, as the type that it must be.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [within]
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * Asks the server for a part of the chosen job. It returns HTML, in which the
 * server has escaped all event text, or undefined if there was no answer.
 * @param {string} path
 * @param {FormData | URLSearchParams} [fields] a form is posted
 */
export async function ask(path, fields = new URLSearchParams()) {
  fields.set("job", find("#job", HTMLSelectElement).value);
  let html;
  try {
    const reply = await (fields instanceof FormData ? fetch(path, { method: "POST", body: fields }) : fetch(`${path}?${fields}`));
    html = await reply.text();
    if (!reply.ok) html = undefined;
  } catch {
    html = undefined;
  }
  find("#link", HTMLElement).hidden = html === undefined;
  find("#offline", HTMLElement).hidden = html !== undefined;
  return html;
}

/** The page's elements. Text only ever enters them as text, so a file's names cannot become markup. */

/** @template {Element} T @param {string} id @param {new () => T} kind */
export function byIdAs(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${id}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => byIdAs(id, HTMLElement);

/** @param {keyof HTMLElementTagNameMap} tag @param {...(string | Node)} children */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

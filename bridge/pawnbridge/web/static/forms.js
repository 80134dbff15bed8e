// Small helpers for the views' forms.
import { byId, setText } from "./dom.js";

/** @param {string} id */
export const formById = (id) => /** @type {HTMLFormElement} */ (byId(id));

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export const field = (form, name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/**
 * What is typed in the fields that are not disabled.
 * @param {HTMLFormElement} form
 */
export const valuesOf = (form) => /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));

/**
 * @param {HTMLFormElement} form
 * @param {(values: Record<string, string>) => unknown} send
 */
export function onSubmit(form, send) {
  form.onsubmit = (event) => {
    event.preventDefault();
    send(valuesOf(form));
  };
}

/**
 * @param {string} id
 * @param {string} text
 */
export const write = (id, text) => setText(byId(id), text);

// Ids and titles reach the page only as text nodes and attribute values.

export const $ = (id) => document.getElementById(id);

/** Children that are false, null or empty are left out. */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

/** A screen reader announces every write to a status, even of the same words. */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Replaces only the children that differ. If that takes away the focus, it returns to the control with the same id,
 * or else to the last control of the row that is now in that place, or else to `lastResort`.
 */
export function fill(parent, children, lastResort) {
  const focused = document.activeElement;
  const old = [...parent.children];
  const place = old.findIndex((child) => child.contains(focused));
  children.forEach((child, at) => {
    if (!old[at]) parent.append(child);
    else if (!old[at].isEqualNode(child)) old[at].replaceWith(child);
  });
  old.slice(children.length).forEach((child) => child.remove());
  if (place < 0 || focused.isConnected) return;
  const row = parent.children[Math.min(place, children.length - 1)];
  const neighbour = [...(row?.querySelectorAll("button, input, select") ?? [])].at(-1);
  ($(focused.id) ?? neighbour ?? lastResort)?.focus({ preventScroll: true });
}

/** `choices` are [value, text] pairs. The `chosen` value is selected if it is among them, and otherwise the first. */
export function offer(select, choices, chosen = select.value) {
  fill(
    select,
    choices.map(([value, text]) => new Option(text, value)),
  );
  const place = Math.max(
    choices.findIndex(([value]) => value === chosen),
    0,
  );
  if (select.selectedIndex !== place) select.selectedIndex = place;
}

/** Shows or hides a control together with its label. */
export function showLabelled(control, shown) {
  control.closest("label").hidden = !shown;
}

/** An id for a control that belongs to a user or an item, by which `fill` knows it again. */
export const idOf = (...parts) => encodeURIComponent(JSON.stringify(parts));

/** A click on one of `controls` may move something else under the pointer, which a double click must not hit. */
export function ignoreSecondClicks(controls) {
  let beganOnControl = false;
  const guard = (event) => {
    if (event.detail === 1 && event.type === "mousedown") beganOnControl = Boolean(event.target.closest(controls));
    if (event.detail < 2 || !beganOnControl) return;
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ["mousedown", "click"]) document.addEventListener(type, guard, { capture: true });
}

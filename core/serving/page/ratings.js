// The history of someone new: the controls that rate an item, and the list of what has been rated.
import { $, element, fill, idOf, offer } from "./dom.js";
import { STARS, converted, scaleOf, starsOf } from "./scale.js";
import { ask } from "./server.js";
import { change, domainNamed, isSameItem, labelOf, state, target } from "./state.js";

const entryOf = (item) => state.rated.find((entry) => isSameItem(entry, item));

function rate(item, rating) {
  const entry = { ...item, rating, scale: scaleOf(domainNamed(item.domain)) };
  const replaced = state.rated.map((old) => (isSameItem(old, item) ? entry : old));
  change({ rated: entryOf(item) ? replaced : [...state.rated, entry] });
}

const remove = (item) => change({ rated: state.rated.filter((entry) => !isSameItem(entry, item)) });

/** Radio buttons, so that a row is one stop for the Tab key and the arrow keys choose. */
export function ratingControl(item) {
  const scale = scaleOf(domainNamed(item.domain));
  const name = idOf("rate", item.domain, item.id);
  const given = entryOf(item);
  if (!scale.length) {
    const onclick = () => (given ? remove(item) : rate(item, null));
    const properties = { id: name, className: "small", ariaLabel: `Add ${item.title}`, ariaPressed: Boolean(given) };
    return element("button", { ...properties, onclick }, given ? "Added" : "Add");
  }
  const ratings = starsOf(scale);
  const asStars = ratings.length === STARS;
  const choices = ratings.map((rating) => {
    const title = `${rating} of ${scale.at(-1)}`;
    const radio = element("input", {
      type: "radio",
      name,
      id: `${name}-${rating}`,
      ariaLabel: `${item.title}: ${title}`,
      defaultChecked: given?.rating === rating,
      onchange: () => rate(item, rating),
    });
    const isLit = given && (asStars ? rating <= given.rating : rating === given.rating);
    const sign = element("span", { ariaHidden: true }, asStars ? (isLit ? "★" : "☆") : `${rating}`);
    return element("label", { className: isLit ? "lit" : "", title }, radio, sign);
  });
  const className = asStars ? "rating stars" : "rating numbers";
  return element("span", { className, role: "radiogroup", ariaLabel: item.title }, ...choices);
}

function ratedRow(entry) {
  const { title, domain, id, rating, scale } = entry;
  const onchange = (event) => rate(entry, Number(event.target.value));
  const select = element("select", { id: idOf("rated", domain, id), ariaLabel: `Rating of ${title}`, onchange });
  offer(
    select,
    scale.map((each) => [`${each}`, `${each} of ${scale.at(-1)}`]),
    `${rating}`,
  );
  select.dataset.rating = rating; // `fill` compares attributes, and a selection is none.
  const where = target().history_domains.length > 1 && element("small", {}, ` ${labelOf(domainNamed(domain))}`);
  const button = { id: idOf("remove", domain, id), className: "small", ariaLabel: `Remove ${title}` };
  return element(
    "li",
    {},
    element("span", { className: "name" }, title, where),
    scale.length > 0 && select,
    element("button", { ...button, onclick: () => remove(entry) }, "Remove"),
  );
}

export function drawRatings() {
  fill($("rated"), state.rated.map(ratedRow), $("search"));
  $("history").hidden = state.mode !== "history" || !state.rated.length;
}

function keepOnly(kept) {
  const lost = state.rated.filter((entry) => !kept(entry));
  if (lost.length)
    state.notices.push(`Removed, as this model cannot use them: ${lost.map((e) => e.title).join("; ")}.`);
  state.rated = state.rated.filter(kept);
}

/** After a change of version or target, so that no rating is shown which the model would refuse or ignore. */
export function adaptRatings() {
  const usable = target().history_domains;
  if (state.deployment.shared === "items" && usable.length) state.rated.forEach((entry) => (entry.domain = usable[0]));
  const scaleNow = ({ domain }) => scaleOf(domainNamed(domain));
  keepOnly((entry) => usable.includes(entry.domain) && !scaleNow(entry).length === !entry.scale.length);
  const before = state.rated.map(({ rating }) => rating);
  state.rated = state.rated.map((entry) => {
    const scale = scaleNow(entry);
    return { ...entry, scale, rating: scale.length ? converted(entry.rating, entry.scale, scale) : null };
  });
  if (state.rated.some(({ rating }, place) => rating !== before[place])) {
    state.notices.push("The rating scale has changed, and your ratings were moved to the new one.");
  }
}

/** The server leaves an unknown item out of a history in silence, so each is looked up. */
export async function removeUnknownRatings() {
  const { deployment } = state.deployment;
  const unknown = [];
  for (const item of state.rated) {
    const query = { search: item.id, domain: item.domain, n: 2 }; // The very id always has one of two places.
    const found = await ask({ deployment, route: "items", query }).catch(() => null);
    if (found && !found.matches.some(({ id }) => id === item.id)) unknown.push(item);
  }
  if (deployment !== state.deployment?.deployment) return;
  keepOnly((entry) => !unknown.some((item) => isSameItem(item, entry)));
  change();
}

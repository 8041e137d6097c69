// The search for a user, for items to rate, or for an item to compare with.
import { $, element, fill, idOf, offer, showLabelled, write } from "./dom.js";
import { drawRatings, ratingControl } from "./ratings.js";
import { scaleOf } from "./scale.js";
import { Answer } from "./server.js";
import { catalogues, change, domainNamed, isSameItem, labelOf, state, target } from "./state.js";

const MATCHES = 12;
export const matches = new Answer();

const searched = () => $("search").value.trim();
const searchedDomain = () => (state.mode === "user" ? state.target : state.domain);
const found = () => (matches.value?.matches ?? []).map((match) => ({ ...match, domain: searchedDomain() }));
const pick = (match) => change(state.mode === "user" ? { user: match.id } : { item: match });

function matchRow(match, _, all) {
  // An id behind a title is shown when it is what matched, or what tells two items apart.
  const hasTwin = all.some(({ id, title }) => title === match.title && id !== match.id);
  const isInId = searched() && match.id.toLowerCase().includes(searched().toLowerCase());
  const showsId = match.id !== match.title && (hasTwin || isInId);
  const name = [match.title, showsId && element("small", {}, ` id ${match.id}`)];
  if (state.mode === "history") {
    return element("li", {}, element("span", { className: "name" }, ...name), ratingControl(match));
  }
  const ariaPressed = state.mode === "user" ? match.id === state.user : isSameItem(state.item, match);
  const properties = { id: idOf(state.mode, match.domain, match.id), className: "choice", ariaPressed };
  return element("li", {}, element("button", { ...properties, onclick: () => pick(match) }, ...name));
}

function unknownUserRow(id) {
  const properties = { id: idOf("unknown", id), className: "small", onclick: () => pick({ id }) };
  return element("li", {}, element("button", properties, `Ask about “${id}” anyway`));
}

function hint() {
  if (!matches.value)
    return matches.isStale ? (matches.failure?.message ?? "The search needs the server.") : "Searching…";
  if (!found().length) return `No ${state.mode === "user" ? "user" : "item"} matches.`;
  if (state.mode === "user") return "Choose a user.";
  if (state.mode === "similar") return "Choose an item.";
  const scale = scaleOf(domainNamed(state.domain));
  return scale.length
    ? `Rate from ${scale[0]} to ${scale.at(-1)}. Nothing is stored.`
    : "Add what they chose. Nothing is stored.";
}

function drawModes() {
  const possible = { user: true, history: target().history_domains.length > 0, similar: target().similar };
  if (!possible[state.mode]) state.mode = "user";
  for (const radio of $("modes").elements) {
    showLabelled(radio, possible[radio.value]);
    radio.checked = radio.value === state.mode;
  }
}

function drawFinder() {
  const domains = catalogues();
  // Someone new is most often known from another domain.
  const usual = (state.mode === "history" && domains.find(({ name }) => name !== state.target)) || target();
  if (!domains.some(({ name }) => name === state.domain)) state.domain = usual.name;
  offer(
    $("domain"),
    domains.map((domain) => [domain.name, labelOf(domain)]),
    state.domain,
  );
  $("domain").hidden = state.mode === "user" || domains.length < 2;
  $("search").placeholder = state.mode === "user" ? "Find a user" : "Find an item";
}

export function drawChooser() {
  drawModes();
  drawFinder();
  const topic = { deployment: state.deployment.deployment, route: state.mode === "user" ? "users" : "items" };
  const domain = searchedDomain();
  matches.follow({ ...topic, query: { search: searched(), n: MATCHES, domain } }, { ...topic, domain });
  if (state.mode === "user") state.user ??= found()[0]?.id ?? null;
  const rows = found().map(matchRow);
  if (state.mode === "user" && matches.isCurrent && !rows.length) rows.push(unknownUserRow(searched()));
  fill($("choices"), rows, $("search"));
  $("choices").classList.toggle("stale", matches.isStale);
  write($("hint"), hint());
  drawRatings();
}

export function changeMode(fields) {
  $("search").value = "";
  change({ domain: null, notices: [], ...fields });
}

$("modes").onchange = (event) => changeMode({ mode: event.target.value });
$("domain").onchange = () => change({ domain: $("domain").value });
$("search").oninput = () => change();
$("finder").onsubmit = async (event) => {
  event.preventDefault();
  await matches.settled(); // Enter can come before the matches of the last letter.
  if (!matches.isCurrent || !found().length) return;
  if (state.mode === "history") $("choices").querySelector("input, button").focus();
  else pick(found()[0]);
};

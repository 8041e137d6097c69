// The list: for a user, for a history, or of the items like one.
import { changeMode } from "./chooser.js";
import { $, element, fill, idOf, showLabelled, write } from "./dom.js";
import { drawFilters, listRules } from "./filters.js";
import { drawPreferences, statedPreferences } from "./preferences.js";
import { Answer } from "./server.js";
import { change, domainNamed, labelOf, state, target } from "./state.js";

const BASES = ["warm", "cold", "attributes", "fallback"];
const OF_AN_ITEM = {
  cold: "Known only from another domain",
  attributes: "Known only by its attributes",
  fallback: "The model knows nothing of this item",
};
const INVITATIONS = {
  user: "Choose a user.",
  history: "Choose a few items to get a list, with no retraining.",
  similar: "Choose an item to see those most like it.",
};
export const list = new Answer();
export const weights = new Answer();

const hasRatings = () => target().feedback === "ratings";
const order = () => (hasRatings() ? $("by").value : "score");

/** The route and body of the request for the list, or null while there is nothing to ask. */
function request() {
  const { mode, user, item, rated } = state;
  const rules = { domain: state.target, ...listRules() };
  if (mode === "similar")
    return item && { route: "similar", body: { item: item.id, item_domain: item.domain, ...rules } };
  const prefer = statedPreferences();
  if (mode === "user" ? user === null : !rated.length && !prefer) return null;
  const history = rated.length ? rated.map(({ id, rating, domain }) => ({ item: id, rating, domain })) : undefined;
  const options = { prefer, by: order(), repeats: $("repeats").checked, explain: true };
  return { route: "recommendations", body: { ...(mode === "user" ? { user } : { history }), ...rules, ...options } };
}

function invitation() {
  const hasSliders = state.mode === "history" && target().criteria.length > 0;
  return INVITATIONS[state.mode] + (hasSliders ? " Or just say what matters." : "");
}

function heading() {
  if (state.mode === "similar") return state.item ? `Like ${state.item.title}` : "Similar items";
  if (state.mode === "history") return "For someone new";
  return state.user === null ? "Recommendations" : `For ${state.user}`;
}

/** A row's basis is the weaker of its user's and its item's, so the list's strongest is the user's. */
function basisOfUser(items) {
  const basis = BASES.find((each) => items.some((item) => item.basis === each));
  return basis === "cold" && state.deployment.shared === "items" ? "warm" : basis;
}

function origin(basis) {
  if (statedPreferences()) {
    return basis === "fallback"
      ? "From the sliders, since nothing else is known of them."
      : "Mostly from the sliders, and partly from their ratings.";
  }
  const what = hasRatings() ? "ratings" : "history";
  const others = state.deployment.domains.filter(({ name }) => name !== state.target).map(labelOf);
  return {
    warm: `From their ${what}.`,
    cold: `They are new to ${labelOf(target())}, so this comes from what they did in ${others.join(" or ")}.`,
    attributes: "From attributes, since there are no events to go by.",
    fallback: "The model knows nothing of their taste, so this list is not personal.",
  }[basis];
}

function whyThisOrder(items) {
  const isInRatingOrder = items.every(({ rating }, place) => !place || rating <= items[place - 1].rating);
  if (!hasRatings() || isInRatingOrder) return "";
  if (order() === "rating") return "The list's rules have moved some items out of the order of their ratings.";
  if (statedPreferences())
    return "The best match also counts what they are likely to choose, and not only the rating (★).";
  return "The best match is what they are likeliest to choose, which is not always what they would rate highest (★).";
}

function note(items) {
  const { where, at_most: limits, own_items: ownItems } = listRules();
  if (!items.length) {
    if (where.length || limits.length || ownItems) return "No item passes the filters.";
    return state.mode === "similar"
      ? "The model knows too little of this item."
      : "There is nothing left to recommend.";
  }
  if (state.mode === "similar") {
    const across =
      state.item.domain !== state.target && `From ${labelOf(domainNamed(state.item.domain))} to ${labelOf(target())}. `;
    return `${across || ""}The figure is the similarity, where 1 is the closest.`;
  }
  const unexplained = items[0].reasons.some(({ kind }) => kind === "unexplained") && "This method gives no reasons.";
  return [origin(basisOfUser(items)), whyThisOrder(items), unexplained].filter(Boolean).join(" ");
}

function reasonsFor(answer, usualBasis) {
  const texts = (...kinds) => answer.reasons.filter(({ kind }) => kinds.includes(kind)).map(({ text }) => text);
  const criteria = target().criteria.filter((name) => answer[`${name}_rating`] != null);
  const lines = [
    texts("history").length > 0 && `Because of ${texts("history").join("; ")}`,
    texts("recent", "own", "attribute", "note").join(" · "),
    criteria.map((name) => `${name}\u00a0${answer[`${name}_rating`].toFixed(1)}`).join(" · "),
    answer.basis !== usualBasis && OF_AN_ITEM[answer.basis],
  ];
  return lines.filter(Boolean).map((line) => element("small", {}, line));
}

function similarButton(item) {
  const onclick = () => {
    changeMode({ mode: "similar", item });
    $("heading").focus();
  };
  const properties = {
    id: idOf("like", item.domain, item.id),
    className: "small",
    ariaLabel: `Similar to ${item.title}`,
  };
  return element("button", { ...properties, onclick }, "Similar");
}

function listRow(answer, _, items) {
  const item = { id: answer.item, title: answer.title || answer.item, domain: state.target };
  const isSimilar = state.mode === "similar";
  const rating = hasRatings() && answer.rating != null && `★ ${answer.rating.toFixed(1)}`;
  const figure = { className: "figure", title: isSimilar ? "Similarity" : "Predicted rating" };
  return element(
    "li",
    {},
    element("strong", {}, item.title),
    element("span", figure, isSimilar ? answer.score.toFixed(2) : rating),
    element("span", {}, target().similar && similarButton(item)),
    ...(isSimilar ? [] : reasonsFor(answer, basisOfUser(items))),
  );
}

function drawWeights(topic) {
  const query = { user: state.user, domain: state.target };
  const hasWeights = state.mode === "user" && state.user !== null && target().criteria.length > 0;
  weights.follow(hasWeights ? { deployment: topic.deployment, route: "weights", query } : null, topic);
  const shares = (weights.value?.criteria ?? []).map(({ criterion, weight }) =>
    weight === null ? `${criterion} never rated` : `${criterion} ${Math.round(weight * 100)}%`,
  );
  const lead = shares.length ? [element("small", {}, "Learnt weights")] : [];
  fill($("weights"), [...lead, ...shares.map((share) => element("span", {}, share))]);
}

export function drawResults() {
  drawPreferences();
  drawFilters();
  const { deployment } = state.deployment;
  const topic = {
    deployment,
    target: state.target,
    mode: state.mode,
    about: state.mode === "similar" ? state.item : state.user,
  };
  const asked = request();
  list.follow(asked && { deployment, ...asked }, topic);
  drawWeights(topic);
  const items = list.value?.items;
  const waiting = list.isStale ? "There is no list to show." : "Asking the server…";
  write($("heading"), heading());
  write($("note"), items ? note(items) : asked ? waiting : invitation());
  write($("failure"), state.problem ? "" : (list.failure?.message ?? ""));
  showLabelled($("by"), hasRatings() && state.mode !== "similar");
  $("stale").hidden = !(items && list.isStale);
  $("list").classList.toggle("stale", list.isStale);
  $("list").ariaBusy = Boolean(items) && !list.isCurrent;
  fill($("list"), (items ?? []).map(listRow), $("heading"));
}

$("by").onchange = () => change();

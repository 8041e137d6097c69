// Ids and titles reach the page only as text nodes.
const $ = (id) => document.getElementById(id);
const BASES = {
  warm: "From their ratings in the target domain.",
  cold: "From their ratings in another domain alone.",
  attributes: "From attributes, as the user or the item has no events.",
  fallback: "The model knows nothing of their taste, so this list is not personal.",
};
const state = { token: "", deployments: [], user: null, rated: new Map(), matches: [] };

const deployment = () => state.deployments[$("deployment").selectedIndex];
const target = () => deployment().domains.find(({ name }) => name === $("target").value);
const isRating = () => document.querySelector("[name=mode]:checked").value === "history";

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function call(path, body) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${state.token}` };
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  $("sign-in").hidden = response.status !== 401;
  if (response.status === 401) throw new Error(state.token ? "That is not the server's token." : "");
  if (!response.ok) throw new Error((await response.json()).detail);
  return response.json();
}

const ask = (route, body) => call(`deployments/${encodeURIComponent(deployment().deployment)}/${route}`, body);

function report(message) {
  $("problem").textContent = message;
  $("problem").hidden = !message;
}

// Answers can arrive out of order; only the latest is shown.
function latest(load, show) {
  let calls = 0;
  return async () => {
    const mine = ++calls;
    try {
      const found = await load();
      if (mine !== calls) return;
      report("");
      show(found);
    } catch (error) {
      if (mine === calls) report(error.message);
    }
  };
}

function personRow({ id, title }) {
  const onclick = () => pick(id);
  return element("li", {}, element("button", { className: "person", ariaPressed: id === state.user, onclick }, title));
}

function ratingRow(choice) {
  const { scale } = deployment().domains.find(({ name }) => name === choice.domain);
  const count = scale ? 5 : 1;
  const given = state.rated.get(choice.key)?.stars ?? 0;
  const stars = Array.from({ length: count }, (_, place) => {
    const rating = scale && scale[0] + ((scale[1] - scale[0]) * place) / (count - 1);
    const onclick = () => {
      if (given === place + 1) state.rated.delete(choice.key);
      else state.rated.set(choice.key, { ...choice, stars: place + 1, rating });
      showChoices();
      recommend();
    };
    const ariaLabel = `${choice.title}: ${place + 1} of ${count}`;
    return element("button", { className: place < given ? "lit" : "", ariaLabel, onclick }, place < given ? "★" : "☆");
  });
  return element("li", {}, element("span", {}, choice.title), element("span", { className: "stars" }, ...stars));
}

function showChoices() {
  const rated = isRating() ? [...state.rated.values()] : [];
  const rows = state.matches.filter(({ key }) => !state.rated.has(key)).map(isRating() ? ratingRow : personRow);
  $("rated").hidden = !rated.length;
  $("rated").replaceChildren(...rated.map(ratingRow));
  $("choices").replaceChildren(...(rows.length ? rows : [element("li", {}, element("small", {}, "No matches."))]));
}

const find = latest(
  async () => {
    const query = { search: $("search").value, n: 14 };
    if (!isRating()) return (await ask(`users?${new URLSearchParams({ ...query, domain: target().name })}`)).matches;
    const domain = $("domain").value;
    const { matches } = await ask(`items?${new URLSearchParams({ ...query, domain })}`);
    return matches.map((match) => ({ ...match, domain, key: `${domain}/${match.id}` }));
  },
  (matches) => {
    state.matches = matches;
    if (!isRating() && state.user === null && matches.length) pick(matches[0].id);
    showChoices();
  },
);

function listRow(answer) {
  const criteria = target().criteria.filter((name) => answer[`${name}_rating`] != null);
  const rated = answer.reasons.filter(({ kind }) => kind === "history");
  const reasons = [
    rated.length && `Because of how they rated ${rated.map(({ text }) => text).join("; ")}`,
    ...answer.reasons.filter(({ kind }) => kind !== "history").map(({ text }) => text),
    criteria.map((name) => `${name} ${answer[`${name}_rating`].toFixed(1)}`).join(" · "),
  ];
  const figure = answer.rating === null ? "" : `★ ${answer.rating.toFixed(1)}`;
  return element(
    "li",
    {},
    element("strong", {}, answer.title || answer.item),
    element("span", { className: "figure", title: "Predicted rating" }, figure),
    ...reasons.filter(Boolean).map((reason) => element("small", {}, reason)),
  );
}

const recommend = latest(
  async () => {
    const history = [...state.rated.values()].map(({ id, rating, domain }) => ({ item: id, rating, domain }));
    const { name: domain, criteria } = target();
    if (isRating()) return history.length ? ask("recommendations", { history, domain, explain: true }) : {};
    if (state.user === null) return {};
    const who = { user: state.user, domain };
    const weights = criteria.length && (await ask(`weights?${new URLSearchParams(who)}`));
    return { ...weights, ...(await ask("recommendations", { ...who, explain: true })) };
  },
  ({ items, user, version = deployment().version, weights = {} }) => {
    const { method, users } = deployment();
    const sizes = `${users.toLocaleString()} users · ${target().items.toLocaleString()} items`;
    const hint = isRating() ? "Rate a few items to get a list, with no retraining." : "Pick a user.";
    const shares = Object.entries(weights).map(([name, weight]) => `${name} ${Math.round(weight * 100)}%`);
    $("facts").textContent = `version ${version} · ${method} · ${sizes}`;
    $("heading").textContent = items ? `For ${user ?? "someone new"}` : "Recommendations";
    $("note").textContent = items ? (BASES[items[0]?.basis] ?? "There is nothing left to recommend.") : hint;
    $("weights").replaceChildren(...shares.map((share) => element("span", { title: "Weight" }, share)));
    $("list").replaceChildren(...(items ?? []).map(listRow));
  },
);

function pick(user) {
  state.user = user;
  showChoices();
  recommend();
}

function changeMode() {
  state.matches = [];
  $("search").value = "";
  $("search").placeholder = isRating() ? "Find an item" : "Find a user";
  $("domain").hidden = !isRating() || deployment().domains.length < 2;
  $("list").replaceChildren();
  find();
  recommend();
}

function changeDeployment() {
  const { domains, targets, shared } = deployment();
  $("target").replaceChildren(...targets.map((name) => new Option(name, name)));
  $("target").hidden = targets.length < 2;
  Object.assign(state, { user: null, rated: new Map() });
  $("domain").replaceChildren(...domains.map(({ name }) => new Option(name)));
  $("domain").selectedIndex = shared === "users" && domains.length > 1 ? 1 : 0;
  changeMode();
}

const start = latest(
  () => call("deployments"),
  (deployments) => {
    if (!deployments.length) return report("Nothing is deployed yet. Run `tastebridge deploy NAME`, then reload.");
    state.deployments = deployments;
    $("deployment").replaceChildren(...deployments.map((each) => new Option(each.deployment)));
    $("deployment").hidden = document.querySelector("main").hidden = false;
    changeDeployment();
  },
);

$("deployment").onchange = changeDeployment;
$("target").onchange = () => {
  if (deployment().shared === "items") state.user = null;
  changeMode();
};
$("modes").onchange = changeMode;
$("search").oninput = $("domain").onchange = find;
$("finder").onsubmit = (event) => {
  event.preventDefault();
  if (!isRating() && $("search").value) pick($("search").value);
};
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  state.token = $("token").value.trim();
  start();
};
start();

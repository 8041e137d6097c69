// What the server has and what the visitor has chosen. Every part of the page is drawn from it.

export const state = {
  token: "",
  needsToken: false,
  problem: "", // Why the server cannot be asked, while that lasts.
  notices: [], // What changed under the visitor.
  deployment: null, // The server's description of the chosen one.
  target: null,
  mode: "user",
  domain: null, // The catalogue that is searched.
  user: null,
  item: null, // The one whose similar items are listed: { id, title, domain }.
  rated: [], // Each is an item with its `rating`, and the `scale` on which that was given.
  prefer: new Map(), // By criterion, where its slider is.
  rules: [], // Each is { attribute, kind, operator, value }.
};

export const changes = new EventTarget();

export function change(fields = {}) {
  Object.assign(state, fields);
  changes.dispatchEvent(new Event("change"));
}

export const domainNamed = (name) => state.deployment.domains.find((domain) => domain.name === name);
export const target = () => domainNamed(state.target);
export const isSameItem = (one, other) => one?.id === other.id && one?.domain === other.domain;

/** The domains in which items can be looked for. Where they share their items, there is one catalogue. */
export function catalogues() {
  const { domains, shared } = state.deployment;
  if (state.mode === "history") return target().history_domains.map(domainNamed);
  return shared === "users" ? domains : [target()];
}

export function labelOf({ name, label }) {
  const { domains, targets } = state.deployment;
  if (label || targets.includes(name)) return label ?? "the main catalogue";
  const place = domains.findIndex((domain) => domain.name === name);
  return domains.length > 2 ? `other catalogue ${place}` : "the other catalogue";
}

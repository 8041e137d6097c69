// The rules of a list: conditions and limits on attributes, variety, and which items may be in it.
import { $, element, fill, idOf, offer, showLabelled, write } from "./dom.js";
import { change, labelOf, state, target } from "./state.js";

const MAX_RULES = 20;
const LIMIT = "at most";
const OF_VALUES = { "=": "is", "!=": "is not", [LIMIT]: "repeats at most" };
const OPERATORS = {
  category: OF_VALUES,
  tags: { ...OF_VALUES, "=": "has", "!=": "lacks" },
  text: { "~": "contains" },
  number: { ">=": "is at least", "<=": "is at most", "=": "is" },
  date: { ">=": "is on or after", "<": "is before" },
};

const attributeNamed = (name) => target().attributes.find((attribute) => attribute.name === name);
const hasOthersItems = () => state.deployment.shared === "items" && state.deployment.domains.length > 1;
const quoted = (value) => (value.includes('"') ? `'${value}'` : `"${value}"`);

function inWords({ attribute, kind, operator, value }) {
  const times = operator === LIMIT ? (value === "1" ? " time" : " times") : "";
  return `${attribute} ${OPERATORS[kind][operator]} ${value}${times}`;
}

/** The keys of a request that hold for a user's list and for similar items alike. */
export function listRules() {
  const [limits, conditions] = [true, false].map((is) =>
    state.rules.filter(({ operator }) => (operator === LIMIT) === is),
  );
  return {
    where: conditions.map(({ attribute, operator, value }) => attribute + operator + quoted(value)),
    at_most: limits.map(({ attribute, value }) => `${value}:${attribute}`),
    diversity: $("diversity").valueAsNumber,
    own_items: hasOthersItems() && $("own-items").checked,
  };
}

export function adaptFilters() {
  const holds = (rule) => attributeNamed(rule.attribute)?.kind === rule.kind;
  const lost = state.rules.filter((rule) => !holds(rule));
  if (lost.length) state.notices.push(`Removed, as the items have no such attribute: ${lost.map(inWords).join("; ")}.`);
  state.rules = state.rules.filter(holds);
}

function drawForm() {
  const { attributes } = target();
  $("rule").hidden = !attributes.length || state.rules.length >= MAX_RULES;
  if (!attributes.length) return;
  offer(
    $("attribute"),
    attributes.map(({ name }) => [name, name]),
  );
  const { kind, values, more_values: hasMore } = attributeNamed($("attribute").value);
  offer($("operator"), Object.entries(OPERATORS[kind]));
  const isLimit = $("operator").value === LIMIT;
  const listed = isLimit ? ["1", "2", "3", "4", "5"] : hasMore ? [] : values;
  offer(
    $("listed-value"),
    listed.map((value) => [value, value]),
  );
  fill(
    $("common-values"),
    values.map((value) => new Option(value)),
  );
  $("listed-value").hidden = !listed.length;
  $("typed-value").hidden = $("typed-value").disabled = listed.length > 0;
  $("typed-value").type = kind === "number" || kind === "date" ? kind : "text";
}

function ruleChip(rule) {
  const words = inWords(rule);
  const onclick = () => change({ rules: state.rules.filter((other) => inWords(other) !== words) });
  const properties = { id: idOf("rule", words), ariaLabel: `Remove the filter ${words}`, onclick };
  return element("li", {}, element("button", properties, `${words} ×`));
}

export function drawFilters() {
  drawForm();
  showLabelled($("repeats"), state.mode !== "similar");
  showLabelled($("own-items"), hasOthersItems());
  write($("own-items-label"), `Only items with events in ${labelOf(target())}`);
  const { diversity, own_items: ownItems } = listRules();
  const count = state.rules.length + (diversity > 0) + ownItems + (state.mode !== "similar" && $("repeats").checked);
  const summary = $("filters").querySelector("summary");
  write(summary, count ? `Filters (${count} in use)` : "Filters");
  fill($("rules"), state.rules.map(ruleChip), summary);
}

$("filters").onchange = () => change();
$("attribute").onchange = () => ($("operator").value = $("typed-value").value = "");
$("rule").onsubmit = (event) => {
  event.preventDefault();
  const { name: attribute, kind } = attributeNamed($("attribute").value);
  const value = $("listed-value").hidden ? $("typed-value").value.trim() : $("listed-value").value;
  const rule = { attribute, kind, operator: $("operator").value, value };
  if (value) change({ rules: [...state.rules.filter((other) => inWords(other) !== inWords(rule)), rule] });
};

// Sliders by which a visitor says how much each criterion matters.
import { $, element, fill, idOf, write } from "./dom.js";
import { change, state, target } from "./state.js";

const HIGHEST = 5;
const weightOf = (criterion) => state.prefer.get(criterion) ?? 0;

/** The `prefer` of a request, or undefined while every slider is at 0. */
export function statedPreferences() {
  const { criteria } = target();
  if (state.mode === "similar" || !criteria.some(weightOf)) return undefined;
  return Object.fromEntries(criteria.map((criterion) => [criterion, weightOf(criterion)]));
}

function sliderRow(criterion) {
  const oninput = (event) => change({ prefer: new Map(state.prefer).set(criterion, event.target.valueAsNumber) });
  const slider = element("input", { type: "range", id: idOf("prefer", criterion), min: 0, max: HIGHEST, oninput });
  return element("div", {}, element("label", { htmlFor: slider.id }, criterion), slider, element("small", {}));
}

export function drawPreferences() {
  const { criteria } = target();
  $("preferences").hidden = state.mode === "similar" || !criteria.length;
  // A slider that was replaced while it is dragged would be let go of, so the rows are changed in place.
  const shown = [...$("sliders").querySelectorAll("label")].map((label) => label.textContent);
  if (idOf(...shown) !== idOf(...criteria)) fill($("sliders"), criteria.map(sliderRow));
  const total = criteria.reduce((sum, criterion) => sum + weightOf(criterion), 0);
  criteria.forEach((criterion, place) => {
    const [, slider, share] = $("sliders").children[place].children;
    slider.value = weightOf(criterion);
    write(share, total ? `${Math.round((100 * weightOf(criterion)) / total)}%` : "");
  });
}

$("no-preferences").onclick = () => change({ prefer: new Map() });

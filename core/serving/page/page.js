// Follows the server's deployments, and draws the page whenever the state changes.
import { changeMode, drawChooser, matches } from "./chooser.js";
import { $, ignoreSecondClicks, offer, showLabelled, write } from "./dom.js";
import { adaptFilters } from "./filters.js";
import { adaptRatings, removeUnknownRatings } from "./ratings.js";
import { drawResults, list, weights } from "./results.js";
import { call } from "./server.js";
import { change, changes, domainNamed, labelOf, state, target } from "./state.js";

const POLL_SECONDS = 1.5;
const PATIENCE_SECONDS = 5;
const answers = [matches, list, weights];
let deployments = [];
let lastLook = 0;
let timer;

const named = (name) => deployments.find(({ deployment }) => deployment === name);

/** Starts afresh in another deployment, or in none. */
function open(deployment = null) {
  $("search").value = "";
  const blank = { domain: null, user: null, item: null, rated: [], prefer: new Map(), rules: [] };
  Object.assign(state, blank, { deployment, target: deployment?.targets[0] });
}

/** Keeps what the visitor has chosen, as far as this version and target can use it. */
function adapt() {
  const { targets, shared } = state.deployment;
  if (!targets.includes(state.target)) state.target = targets[0];
  if (state.item && shared === "items") state.item.domain = state.target;
  if (state.item && !domainNamed(state.item.domain)) state.item = null;
  adaptRatings();
  adaptFilters();
}

/** Takes in what is served now. Gives whether the answers on the page may have changed. */
function follow(described) {
  deployments = described;
  const before = state.deployment;
  const now = named(before?.deployment);
  if (!now) {
    if (before) state.notices = [`“${before.deployment}” is no longer served.`];
    open(deployments[0]);
    return false;
  }
  state.deployment = now;
  const isNewVersion = now.version !== before.version || now.started !== before.started;
  const offered = ({ domains }) => domains.map((domain) => domain.offered).join();
  if (isNewVersion) state.notices = [`The server has moved to version ${now.version} of “${now.deployment}”.`];
  adapt();
  if (isNewVersion) removeUnknownRatings();
  return isNewVersion || offered(now) !== offered(before);
}

/** Only this raises and clears the page's alert, so no other request's success can hide a fault. */
async function look() {
  clearTimeout(timer);
  const mine = ++lastLook;
  const outcome = await call("deployments", { seconds: PATIENCE_SECONDS }).catch((failure) => failure);
  if (mine !== lastLook) return;
  timer = setTimeout(() => document.hidden || look(), POLL_SECONDS * 1000);
  if (outcome.status === 401) {
    clearTimeout(timer);
    change({ needsToken: true, problem: state.token && "That is not the server's token." });
    return $("token").select();
  }
  if (outcome instanceof Error) return change({ problem: `${outcome.message} This page keeps trying.` });
  const [hadProblem, neededToken] = [state.problem, state.needsToken];
  const hasChanged = follow(outcome);
  const nothing = "Nothing is deployed yet. Run “tastebridge deploy NAME”, and it will appear here.";
  change({ needsToken: false, problem: deployments.length ? "" : nothing });
  if (neededToken) $("search").focus();
  if (state.deployment)
    answers.forEach((answer) => (hasChanged || hadProblem ? answer.refresh() : answer.refreshIfDue()));
}

function drawHeader() {
  const { deployment, version, method, users, targets } = state.deployment;
  const sizes = `${users.toLocaleString()} users · ${target().offered.toLocaleString()} items`;
  write($("facts"), `version ${version} · ${method} · ${sizes}`);
  offer(
    $("deployment"),
    deployments.map((each) => [each.deployment, each.deployment]),
    deployment,
  );
  offer(
    $("target"),
    targets.map((name) => [name, labelOf(domainNamed(name))]),
    state.target,
  );
}

function draw() {
  const isReady = Boolean(state.deployment) && !state.needsToken;
  write($("problem"), state.problem);
  write($("notice"), state.notices.join(" "));
  $("sign-in").hidden = !state.needsToken;
  $("facts").hidden = document.querySelector("main").hidden = !isReady;
  showLabelled($("deployment"), isReady);
  showLabelled($("target"), isReady && state.deployment.targets.length > 1);
  if (!isReady) return;
  drawHeader();
  drawChooser();
  drawResults();
}

$("deployment").onchange = () => {
  open(named($("deployment").value));
  change({ notices: [] });
};
$("target").onchange = () => {
  Object.assign(state, { target: $("target").value, notices: [] });
  if (state.deployment.shared === "items") state.user = null; // Each domain has users of its own.
  adapt();
  changeMode({ notices: state.notices });
};
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  state.token = $("token").value.trim();
  look();
};
ignoreSecondClicks("button, .rating");
document.addEventListener("visibilitychange", () => document.hidden || look());
changes.addEventListener("change", draw);
look();

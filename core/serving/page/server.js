// Requests, and answers that are kept up to date. Every address is relative, so the page works under any prefix.
import { change, state } from "./state.js";

const ANSWER_SECONDS = 30;
const REFRESH_SECONDS = 10;

class Failure extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** Gives the response's JSON, or throws a `Failure` whose message can be shown. */
export async function call(path, { body, signal, seconds = ANSWER_SECONDS } = {}) {
  const timeout = AbortSignal.timeout(seconds * 1000);
  const request = {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers: state.token ? { Authorization: `Bearer ${state.token}` } : {},
    cache: "no-store",
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  };
  let response, text;
  try {
    response = await fetch(path, request);
    text = await response.text();
  } catch {
    const silent = `The server has not answered for ${seconds} seconds.`;
    throw new Failure(timeout.aborted ? silent : "The server cannot be reached. It may have stopped.");
  }
  const found = parsed(text);
  if (response.ok && found) return found;
  throw new Failure(inWords(response.status, found?.detail), response.status);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null; // A proxy's own page.
  }
}

function inWords(status, detail) {
  if (typeof detail === "string") return `The server said: ${detail.replace(/\.$/, "")}.`;
  if (status >= 502 && status <= 504) return `The proxy in front of the server gets no answer from it (${status}).`;
  if (status >= 500) return `The server failed (${status}). Its log has the cause.`;
  return `Something other than Tastebridge answered (${status}).`;
}

/** A question is { deployment, route }, with a `query` for a GET or a `body` for a POST. */
export function ask({ deployment, route, query, body }, signal) {
  const search = query ? `?${new URLSearchParams(query)}` : "";
  return call(`deployments/${encodeURIComponent(deployment)}/${route}${search}`, { body, signal });
}

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The server's answer to a question that keeps changing. Answers can arrive out of order; only the latest counts. */
export class Answer {
  #question = null;
  #topic = null;
  #answered = null; // The question that `#value` answers.
  #value = null;
  #askedAt = 0;
  #pending = null;
  #aborter = null;
  failure = null;

  /** The last answer stays while the next is awaited, but only on the same `topic`: never under another user's name. */
  follow(question, topic) {
    if (!isSame(topic, this.#topic)) this.#value = null;
    else if (isSame(question, this.#question)) return;
    [this.#question, this.#topic, this.failure] = [question, topic, null];
    this.refresh();
  }

  get isCurrent() {
    return this.#value !== null && isSame(this.#answered, this.#question);
  }

  get isStale() {
    return Boolean(state.problem || this.failure);
  }

  get value() {
    return this.isCurrent || !this.isStale ? this.#value : null;
  }

  /** Resolves when the latest question has been answered, or has failed. */
  async settled() {
    while (this.#pending) await this.#pending;
  }

  refresh() {
    // A browser has six connections to a server, and questions that no longer matter must not hold them all.
    this.#aborter?.abort();
    this.#aborter = new AbortController();
    const question = this.#question;
    if (!question) {
      this.#pending = this.#value = null;
      return;
    }
    const finish = (record) => (outcome) => {
      if (this.#pending !== request) return;
      this.#pending = null;
      record(outcome);
      change();
    };
    const request = ask(question, this.#aborter.signal).then(
      finish((value) => ([this.#value, this.#answered, this.failure] = [value, question, null])),
      finish((failure) => (this.failure = failure)),
    );
    [this.#pending, this.#askedAt] = [request, performance.now()];
  }

  /** New events and filters change an answer without a new version. A mistake in the question can wait as long. */
  refreshIfDue() {
    const mayPass = this.failure && this.failure.status !== 422;
    if (!this.#pending && (mayPass || performance.now() - this.#askedAt > REFRESH_SECONDS * 1000)) this.refresh();
  }
}

"use strict";
// Messages, labels and examples reach the page through textContent only, so they stay text.

const REASONS = {
  low_score: "The score is below the threshold.",
  out_of_scope_example: "The nearest example is an out-of-scope one.",
  no_label: "What the model wrote holds none of its labels.",
  blank: "The message is blank.",
  unreadable: "The model's vocabulary has no part of the message.",
  too_long: "The message is too long to classify.",
};
const byId = (id) => document.getElementById(id);
let latest = 0;

async function call(path, body) {
  const token = byId("token").value.trim();
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
  }).catch(() => { throw new Error("The server did not answer."); });
  if (response.ok) return response.json();
  if (response.status === 401) {
    byId("locked").hidden = false;
    byId("token").focus();
    throw new Error(token ? "That token is wrong." : "This server needs its token.");
  }
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `The server answered with status ${response.status}.`);
}

function element(tag, text, ...children) {
  const made = Object.assign(document.createElement(tag), { textContent: text });
  made.append(...children);
  return made;
}

function row(name, figure, ...notes) {
  return element("tr", "", element("td", "", element("bdi", name), ...notes), element("td", figure));
}

function showModel(model) {
  const counts = `${model.intents} intents, ${model.examples.toLocaleString("en")} examples`;
  byId("about").textContent = `${counts}, ${model.recipe} recipe`;
}

function showPrediction({ text, intent, in_scope, score, reason, candidates, nearest, did_you_mean }, threshold) {
  const scored = candidates.length > 0;
  byId("verdict").hidden = false;
  byId("verdict").classList.toggle("accepted", in_scope);
  byId("echo").textContent = text;
  byId("decision").textContent = in_scope ? intent : "Out of scope";
  const question = did_you_mean.length ? ` Worth asking which: ${did_you_mean.join(", ")}.` : "";
  byId("explanation").textContent = (in_scope ? "In scope." : REASONS[reason] ?? reason) + question;
  for (const id of ["gauge", "figures", "evidence"]) byId(id).hidden = !scored;

  // From 0 to 1, stretched where a score lies outside that.
  const low = Math.min(0, score, threshold), high = Math.max(1, score, threshold);
  const along = (value) => `${100 * (value - low) / (high - low)}%`;
  byId("fill").style.width = along(score);
  byId("mark").style.left = along(threshold);
  byId("figures").textContent = `Score ${score.toFixed(3)} against a threshold of ${threshold.toFixed(3)}`;

  byId("candidates").replaceChildren(...candidates.map((c) => row(c.intent, `${(100 * c.confidence).toFixed(1)}%`)));
  byId("nearest").replaceChildren(
    ...nearest.map((n) => row(n.text ?? "(text not saved)", n.similarity.toFixed(3), element("small", n.intent))),
  );
}

function showError(error) {
  byId("error").textContent = error.message;
  byId("verdict").hidden = byId("evidence").hidden = true;
}

byId("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const turn = ++latest; // a slow answer must not replace a later one
  try {
    // The model is asked for each time, since a reload moves the threshold.
    const [prediction, model] = await Promise.all([call("predict", { text: byId("message").value }), call("model")]);
    if (turn !== latest) return;
    byId("error").textContent = "";
    showModel(model);
    showPrediction(prediction, model.threshold);
  } catch (error) {
    if (turn === latest) showError(error);
  }
});

call("model").then(showModel, showError);

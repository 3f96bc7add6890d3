import { Call } from "./call.js";

const MAX_BUBBLES = 200;
const SAME_TURN_MS = 1200; // words this close together stay in one bubble, even if talked over
const MICROPHONE_FAULTS = {
  NotAllowedError: "Allow the microphone in your browser's address bar, then start again.",
  NotFoundError: "No microphone was found. Plug one in, then start again.",
};

const $ = (id) => document.getElementById(id);
const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token") ?? "";
const pressed = (id) => $(id).ariaPressed === "true";

let server; // { live, local, cast }
let character = 0;
let call, microphone, clock;
let turns = {};

function setState(state, notice = "", failed = false) {
  document.body.dataset.state = state;
  $("notice").textContent = notice;
  $("notice").classList.toggle("failed", failed);
}

function choose(index) {
  const { name, colour, picture } = server.cast[(character = index)];
  document.documentElement.style.setProperty("--tint", colour);
  $("name").textContent = name;
  document.title = $("invitation").textContent + name;
  document.querySelector("link[rel=icon]").href = $("poster").src = picture;
  $("poster").alt = $("video").ariaLabel = name;
}

function addWords(direction, text) {
  const log = $("captions");
  const following = log.scrollHeight - log.scrollTop - log.clientHeight < 80;
  let turn = turns[direction];
  const overtaken = turn?.bubble !== log.lastChild && performance.now() - turn?.at > SAME_TURN_MS;
  if (!turn || overtaken) {
    if (!text.trim()) return;
    turn = turns[direction] = { bubble: log.appendChild(document.createElement("p")) };
    turn.bubble.className = direction;
    if (log.childElementCount > MAX_BUBBLES) log.firstChild.remove();
  }
  turn.at = performance.now();
  turn.bubble.append(text);
  if (following) log.scrollTop = log.scrollHeight;
}

function showStatus(status) {
  const running = server.live ? "Live" : "Demo";
  $("status").textContent = status ? `${status[0].toUpperCase()}${status.slice(1)}…` : running;
  document.body.classList.toggle("waiting", Boolean(status));
  if (status || clock) return;
  const began = Date.now();
  const tick = () => {
    const seconds = Math.round((Date.now() - began) / 1000);
    $("clock").textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  };
  tick();
  clock = setInterval(tick, 1000);
}

function applyMute() {
  if (microphone) microphone.enabled = !pressed("mute");
  $("video").muted = !server.live && pressed("mute");
}

async function openMicrophone() {
  if (!navigator.mediaDevices) throw new Error("Browsers allow a microphone only over HTTPS.");
  const audio = { echoCancellation: true, noiseSuppression: true, channelCount: 1 };
  return (await navigator.mediaDevices.getUserMedia({ audio })).getAudioTracks()[0];
}

async function start() {
  $("start").disabled = true;
  try {
    if (server.live) microphone = await openMicrophone();
  } catch (error) {
    return setState("ready", MICROPHONE_FAULTS[error.name] ?? error.message, true);
  } finally {
    $("start").disabled = false;
  }
  turns = {};
  $("captions").replaceChildren();
  $("clock").textContent = "";
  $("mute").ariaPressed = "false";
  applyMute();
  setState("calling");
  showStatus("connecting");
  $("mute").focus();
  const stream = (media) => ($("video").srcObject = media);
  const on = { stream, words: addWords, status: showStatus, end };
  call = new Call({ token, character, microphone, local: server.local, on });
}

function end(notice = "", failed = false) {
  call?.close();
  microphone?.stop();
  clearInterval(clock);
  call = microphone = clock = undefined;
  $("video").classList.remove("playing");
  setState("ready", notice, failed);
  $("start").focus();
}

function toggle(id, apply) {
  $(id).onclick = () => {
    $(id).ariaPressed = String(!pressed(id));
    apply();
  };
}

async function load() {
  const response = await fetch("cast", { headers: { Authorization: `Bearer ${token}` } });
  if (!response.ok) throw new Error(await response.text());
  server = await response.json();
  server.cast.forEach(({ name, picture }, index) => {
    const choice = $("choice").content.cloneNode(true);
    Object.assign(choice.querySelector("input"), { checked: !index, onchange: () => choose(index) });
    choice.querySelector("img").src = picture;
    choice.querySelector("span").textContent = name;
    $("cast").append(choice);
  });
  $("cast").hidden = server.cast.length < 2;
  document.body.classList.add(server.live ? "live" : "demo");
  $("invitation").textContent = server.live ? "Talk to " : "Meet ";
  $("lead").textContent = server.live
    ? "Speak as you would on any call, and interrupt whenever you like."
    : "Watch a face listen, react and answer in a half-minute conversation.";
  $("start-label").textContent = server.live ? "Start talking" : "Play the demo";
  $("footnote").textContent = server.live
    ? "You will be talking to an AI. Your voice is sent to OpenAI during the call."
    : "The voices are scripted. The face is animated as you watch.";
  choose(0);
  setState("ready");
}

$("start").onclick = start;
$("end").onclick = () => end();
$("video").onplaying = () => call && $("video").classList.add("playing");
toggle("mute", applyMute);
toggle("hide-captions", () => $("captions").classList.toggle("off", pressed("hide-captions")));
addEventListener("pagehide", () => call && end());
addEventListener("hashchange", () => location.reload());
load().catch((error) => setState("refused", error.message, true));

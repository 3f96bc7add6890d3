// All that the element says. Its `wording` property replaces any entry; {name} is the character's.

export const WORDING = {
  start: "Start talking",
  "start-demo": "Play the demo",
  retry: "Try again",
  end: "End",
  mute: "Mute",
  "hide-captions": "Hide captions",
  captions: "Captions",

  // The badge.
  asking: "Waiting for the microphone…",
  connecting: "Connecting…",
  reconnecting: "Reconnecting…",
  waiting: "Waiting for {name}…",
  live: "Live",
  demo: "Demo",

  // The footnote, by who the visitor talks to.
  "footnote-demo": "The voices are scripted. The face is animated as you watch.",
  "footnote-stand-in": "This is a scripted stand-in, not an AI. Your voice stays on this server.",
  "footnote-openai": "You will be talking to an AI. Your voice is sent to OpenAI during the call.",
  "footnote-agent": "You will be talking to an AI. Your voice is sent to it during the call.",

  // Why a call ended.
  left: "",
  finished: "{name} ended the call.",
  "finished-demo": "",
  idle: "The call ended because nobody spoke for a while.",
  "time-limit": "The call reached its time limit.",
  reloaded: "The call ended when the page was reloaded or left.",
  stopping: "The server is stopping or restarting. Try again in a moment.",

  // Why it failed.
  busy: "All lines are busy. Try again in a moment.",
  denied: "You do not have access. Sign in, or open the full link that you were given.",
  outdated: "The server has changed since this page was opened. Reload the page.",
  unreachable: "Cannot reach the server. Check your connection, then try again.",
  lost: "The connection was lost. Check your network, then start again.",
  "no-media":
    "Sound and video could not connect. A firewall or VPN may block them: try another network.",
  unsupported: "This browser cannot make the call. Try a recent Chrome or Firefox.",
  unavailable: "{name} is not available just now. Nothing is wrong on your side: try again later.",
  stalled: "{name} stopped responding, so the call was ended. Start again in a moment.",
  failed: "Something went wrong on the server. Start again in a moment.",
  autoplay: "The browser blocked the sound. Press the button to start.",
  insecure: "Browsers allow a microphone only on HTTPS pages.",
  "microphone-denied": "Allow the microphone in your browser's address bar, then start again.",
  "microphone-missing": "No microphone was found. Plug one in, then start again.",
  "microphone-busy":
    "The microphone cannot be opened. Close other apps that use it, then start again.",
  "microphone-lost":
    "The microphone was unplugged or its permission withdrawn. Restore it, then start again.",
  "microphone-paused": "Your device has paused the microphone, so {name} cannot hear you.",
};

// The reasons that are nobody's fault, and are not shown as errors.
export const ORDINARY = ["left", "finished", "idle", "time-limit", "reloaded", "stopping"];

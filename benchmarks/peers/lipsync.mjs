// Plays clips through a browser lip-sync library, on a stand-in for Web Audio and a fake clock.
// Usage: node lipsync.mjs PEER NODE_MODULES CLIP...
// Prints {cpu, clips}: CPU seconds, and for each clip and variant the visemes of each 60 Hz frame.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [peer, modules, ...clips] = process.argv.slice(2);
const RATE = 48000;
const FPS = 60;
const QUANTUM = 128;
const RENAMED = { I: "ih", O: "oh", U: "ou" };

const load = (path) => import(pathToFileURL(join(modules, path)));
const read = (path) => new Uint8Array(readFileSync(path)).buffer;
const ourName = (key) => RENAMED[key.slice("viseme_".length)] ?? key.slice("viseme_".length);

// Each clip is float32 samples at RATE.
async function headaudio() {
  let Worklet, workletPort;
  Object.assign(globalThis, {
    sampleRate: RATE,
    registerProcessor: (_, processor) => (Worklet = processor),
    fetch: async (path) => ({ ok: true, arrayBuffer: async () => read(path) }),
    AudioWorkletProcessor: class {
      port = workletPort;
    },
    AudioWorkletNode: class {
      constructor(_context, _name, options) {
        workletPort = { postMessage: (data) => this.port.onmessage({ data }) };
        this.worklet = new Worklet(options);
        this.port = { postMessage: (data) => this.worklet.port.onmessage({ data }) };
      }
    },
  });
  await load("@met4citizen/headaudio/modules/headworklet.mjs");
  const { HeadAudio } = await load("@met4citizen/headaudio/modules/headaudio.mjs");
  const defaults = Object.fromEntries(
    Worklet.parameterDescriptors.map(({ name, defaultValue }) => [name, [defaultValue]]),
  );
  return async (buffer) => {
    const node = new HeadAudio(null);
    await node.loadModel(join(modules, "@met4citizen/headaudio/dist/model-en-mixed.bin"));
    const samples = new Float32Array(buffer);
    const frames = { weights: [], "raw events": [] };
    const weights = {};
    let latest = "sil";
    node.onvalue = (key, value) => (weights[ourName(key)] = value);
    const deliver = node.port.onmessage;
    node.port.onmessage = (message) => {
      const { event, viseme } = message.data;
      if (event === "ended") latest = "sil";
      if (event === "viseme" && viseme !== null) latest = ourName(node.visemeNames[viseme]);
      deliver(message);
    };
    for (let at = 0; at + QUANTUM <= samples.length; at += QUANTUM) {
      if (at + QUANTUM > (frames.weights.length * RATE) / FPS) {
        node.update(1000 / FPS);
        frames.weights.push({ ...weights });
        frames["raw events"].push({ [latest]: 1 });
      }
      node.worklet.process([[samples.subarray(at, at + QUANTUM)]], [], defaults);
    }
    return frames;
  };
}

// Each clip is what an AnalyserNode would report on each frame.
async function wawa() {
  let spectra, frame;
  const analyser = {
    frequencyBinCount: 1024,
    getByteFrequencyData: (out) => out.set(spectra.subarray(frame * 1024, (frame + 1) * 1024)),
  };
  performance.now = () => (frame * 1000) / FPS;
  globalThis.window = {
    AudioContext: class {
      sampleRate = RATE;
      createAnalyser = () => analyser;
    },
  };
  const { Lipsync } = await load("wawa-lipsync/dist/wawa-lipsync.es.js");
  return async (buffer) => {
    const lipsync = new Lipsync();
    const visemes = [];
    spectra = new Uint8Array(buffer);
    for (frame = 0; frame < spectra.length / 1024; frame++) {
      lipsync.processAudio();
      visemes.push({ [ourName(lipsync.viseme)]: 1 });
    }
    return { visemes };
  };
}

const play = await { headaudio, wawa }[peer]();
const buffers = clips.map(read);
await play(buffers[0]); // lets the compiler warm up
const began = process.cpuUsage();
const played = [];
for (const buffer of buffers) played.push(await play(buffer));
const { user, system } = process.cpuUsage(began);
console.log(JSON.stringify({ cpu: (user + system) / 1e6, clips: played }));

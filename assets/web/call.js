// One call: WebRTC for sound and picture, and a WebSocket for all else. Closing either ends it.

// Firefox, for one, sends no media to 127.0.0.1. After this long, ask for the machine's address.
const LOOPBACK_PATIENCE_MS = 2500;
let loopbackWorks = true;

// Browsers buffer sound longer than picture, and take many seconds to even that out themselves.
const PICTURE_BUFFER_MS = 60;

export class Call {
  #settings;
  #peer;
  #socket;
  #timer;

  // `on` has stream(MediaStream), words(direction, text), status(text) and end(text, failed).
  constructor(settings) {
    this.#settings = settings;
    this.#connect(settings.local && loopbackWorks);
  }

  close() {
    clearTimeout(this.#timer);
    if (this.#socket) this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket?.close();
    this.#peer?.close();
  }

  #end(text, failed) {
    this.close();
    this.#settings.on.end(text, failed);
  }

  #connect(loopback) {
    const { token, character, microphone, on } = this.#settings;
    const address = new URL("call", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(address));
    const peer = (this.#peer = new RTCPeerConnection({ bundlePolicy: "max-bundle" }));
    const voice = microphone
      ? peer.addTransceiver(microphone, { direction: "sendrecv" })
      : peer.addTransceiver("audio", { direction: "recvonly" });
    const picture = peer.addTransceiver("video", { direction: "recvonly" });
    picture.receiver.jitterBufferTarget = PICTURE_BUFFER_MS;
    on.stream(new MediaStream([voice.receiver.track, picture.receiver.track]));

    const guarded = (handler) => async (event) => {
      try {
        await handler(event);
      } catch (error) {
        if (peer.signalingState !== "closed") this.#end(`The call failed: ${error.message}`, true);
      }
    };
    const fallBack = () => {
      loopbackWorks = false;
      socket.onmessage = null;
      socket.onclose = () => this.#connect(false); // by then the server has freed the line
      socket.send("bye");
      peer.close();
    };
    peer.oniceconnectionstatechange = () => {
      if (peer.iceConnectionState === "connected") clearTimeout(this.#timer);
    };
    socket.onclose = () => this.#end("The connection to the server was lost.", true);
    socket.onopen = guarded(async () => {
      await peer.setLocalDescription();
      socket.send(JSON.stringify({ sdp: peer.localDescription.sdp, token, character, loopback }));
    });
    socket.onmessage = guarded(async ({ data }) => {
      const { type, sdp, direction, text } = JSON.parse(data);
      if (type === "answer") {
        if (loopback) this.#timer = setTimeout(fallBack, LOOPBACK_PATIENCE_MS);
        await peer.setRemoteDescription({ type, sdp });
      } else if (type === "words") on.words(direction, text);
      else if (type === "status") on.status(text);
      else this.#end(text, type === "error");
    });
  }
}

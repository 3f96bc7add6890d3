"""The least that a frame can cost: inference, a rasteriser or a codec, called in a bare loop.

Each function takes mono speech at `RATE`, and gives CPU milliseconds for a frame at `FPS`.
"""

import time
from fractions import Fraction

import av
import numpy as np

from avatar import Face
from avatar.agents.gpt_live.settings import RATE as LIVE_RATE
from avatar.base.audio import Resampler, audio_frame
from avatar.base.picture import TRANSPARENT
from avatar.engine.speech import envelope
from avatar.engine.speech.network import STEP_HOPS, VisemeNetwork
from avatar.outputs.video import ENCODER_THREADS, ColourConverter, Mp4, WebM
from avatar.rigs import Framing, load_rig
from avatar.rigs.vector import VectorRig
from avatar.rtc.voice import VoiceTrack
from benchmarks.model_costs import rasteriser_s

RATE, FPS = 48_000, 30
_PACKET = LIVE_RATE // 50
# A GIF's floor is grey, so it leaves out the search for each pixel's colour in the palette.
_VIDEO = {
    "mp4": (*Mp4.video, "yuv420p"),
    "webm": (*WebM.video, "yuva420p"),
    "gif": ("gif", {}, "gray"),
}
_AUDIO = {"mp4": Mp4.audio, "webm": WebM.audio}


def _per_frame(seconds, speech):
    return 1000 * seconds / (len(speech) / RATE * FPS)


def _poses(speech):
    with Face(None, fps=FPS) as face:
        return [frame.pose for frame in face.animate(speech, RATE)]


def inference(speech, real_time=False):
    """Resampling, the spectra of the voice, and the lip-sync network.

    From a file it is done at once. In real time it is done as the sound comes, on cold caches.
    """
    resampler, voice, network = Resampler(RATE, envelope.RATE), envelope.Envelope(), VisemeNetwork()
    step, left = STEP_HOPS * envelope.HOP, speech[:0]
    pieces = np.array_split(speech, len(speech) * FPS // RATE if real_time else 1)
    start = time.thread_time()
    for piece in pieces:
        sound = np.concatenate([left, resampler.convert(piece)])
        steps, left = np.split(sound, [len(sound) // step * step])
        voice.feed(steps.reshape(-1, envelope.HOP))
        for samples in steps.reshape(-1, step):
            network.step(samples)
        time.sleep(real_time / FPS)
    return _per_frame(time.thread_time() - start, speech)


def skia_s(rig, pose):
    rig.draw(pose)
    start = time.thread_time()
    rig.painter.paint()
    return time.thread_time() - start


def rasteriser(speech, character, size, background=None):
    """Skia painting each finished frame again, or the time inside OpenGL's calls."""
    rig, spent = load_rig(character, Framing(size, background)), 0.0
    for pose in _poses(speech):
        spent += skia_s(rig, pose) if isinstance(rig, VectorRig) else rasteriser_s(rig, pose)
    rig.close()
    return _per_frame(spent, speech)


def video_codec(speech, kind, character, size, background=None, threads=ENCODER_THREADS):
    """Converting the colours of the same frames and encoding them, with the product's settings."""
    codec, options, pixel_format = _VIDEO[kind]
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height = size
    encoder.pix_fmt, encoder.options = pixel_format, dict(options)
    encoder.thread_type, encoder.thread_count = "FRAME", threads
    encoder.time_base, encoder.framerate = Fraction(1, FPS), Fraction(FPS)
    rig, colours = load_rig(character, Framing(size, background)), ColourConverter(pixel_format)
    poses, spent = _poses(speech), 0.0
    for pose in poses:
        pixels = rig.draw(pose)
        start = time.thread_time()
        colours.convert(pixels)
        spent += time.thread_time() - start
    # Drawn beforehand, since the encoder's threads cannot be told from OpenGL's.
    pictures = [colours.convert(rig.draw(pose)) for pose in poses]
    for index, picture in enumerate(pictures):
        picture.pts = index
    rig.close()
    start = time.process_time()
    for picture in (*pictures, None):
        encoder.encode(picture)
    return _per_frame(spent + time.process_time() - start, speech)


def audio_codec(speech, kind):
    if kind not in _AUDIO:
        return 0.0
    codec, options = _AUDIO[kind]
    encoder = av.CodecContext.create(codec, "w")
    encoder.format, encoder.layout = encoder.codec.audio_formats[-1], "mono"
    encoder.sample_rate, encoder.bit_rate, encoder.options = RATE, 96_000, dict(options)
    frame = audio_frame(np.ascontiguousarray(speech), RATE)
    start = time.thread_time()
    encoder.encode(frame)
    return _per_frame(time.thread_time() - start, speech)


def opus_both_ways(speech):
    """A WebRTC call's codec: a packet encoded and one decoded, every 20 ms."""
    sound = Resampler(RATE, LIVE_RATE).convert(speech)
    encoder, decoder = VoiceTrack(LIVE_RATE)._codec, av.CodecContext.create("libopus", "r")
    decoder.layout, decoder.sample_rate = "mono", RATE
    start = time.thread_time()
    for piece in np.split(sound, range(_PACKET, len(sound), _PACKET)):
        for packet in encoder.encode(audio_frame(piece, LIVE_RATE)):
            decoder.decode(packet)
        time.sleep(_PACKET / LIVE_RATE)
    return _per_frame(time.thread_time() - start, speech)


def picture(speech, kind, character, size):
    """The rasteriser, and the codecs of a `kind` of file, if it has any."""
    framed = character, size, TRANSPARENT if kind == "webm" else None
    codecs = video_codec(speech, kind, *framed) + audio_codec(speech, kind) if kind in _VIDEO else 0
    return rasteriser(speech, *framed) + codecs

"""Synthetic speech, labelled by the same aligner as the recordings."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from pocketsphinx import Decoder
from scipy.signal import resample_poly

from avatar.engine.speech.envelope import RATE
from training.lipsync.corpus import Clip, Sound, Span, decode

# Voice, kind and number of sentences.
_PIPER = (
    ("en_US/ljspeech/medium/en_US-ljspeech-medium", "piper", 200),
    ("en_GB/cori/high/en_GB-cori-high", "piper", 50),
    ("en_US/john/medium/en_US-john-medium", "held_out_piper", 40),
)
_ESPEAK_VARIANTS = ("m1", "m2", "m3", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2", "")
_ESPEAK_SENTENCES = 250
_WINDOW_OFFSET_S = 0.008  # the border between two of the aligner's 25.6 ms windows
_LONGEST_PHONE_S = 0.6


def synthetic(texts: list[str], scratch: Path, rng: np.random.Generator) -> Iterator[Clip]:
    aligner = Decoder(samprate=RATE, lm=None, bestpath=False, loglevel="FATAL")
    texts = [text for text in texts if all(map(aligner.lookup_word, text.split()))]
    for source in _piper(texts, rng), _espeak(texts, scratch, rng):
        for kind, speaker, text, sound in source:
            padded = np.pad(sound, RATE // 5)
            if phones := _align(aligner, text, padded, rng):
                yield Clip.labelled(kind, speaker, padded, phones)


def _piper(texts: list[str], rng: np.random.Generator) -> Iterator[tuple[str, str, str, Sound]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for name, kind, count in _PIPER:
        hf_hub_download("rhasspy/piper-voices", f"en/{name}.onnx.json")
        model = hf_hub_download("rhasspy/piper-voices", f"en/{name}.onnx")
        voice = PiperVoice.load(model)
        voice.session = onnxruntime.InferenceSession(model, options)
        for text in map(str, rng.choice(texts, count, replace=False)):
            style = SynthesisConfig(length_scale=rng.uniform(0.85, 1.15), volume=0.5)
            parts = [part.audio_float_array for part in voice.synthesize(text + ".", style)]
            sound = resample_poly(np.concatenate(parts), RATE, voice.config.sample_rate)
            yield kind, Path(name).name, text, sound


def _espeak(
    texts: list[str], scratch: Path, rng: np.random.Generator
) -> Iterator[tuple[str, str, str, Sound]]:
    wav = scratch / "espeak.wav"
    for text in map(str, rng.choice(texts, _ESPEAK_SENTENCES, replace=False)):
        voice = f"{rng.choice(['en-us', 'en-us', 'en'])}+{rng.choice(_ESPEAK_VARIANTS)}".rstrip("+")
        style = ["-s", str(rng.integers(130, 195)), "-p", str(rng.integers(30, 70))]
        subprocess.run(["espeak-ng", "-v", voice, *style, "-w", wav, text], check=True)
        yield "espeak", voice, text, decode(wav)


def _align(aligner: Decoder, text: str, sound: Sound, rng: np.random.Generator) -> list[Span]:
    """The phones of `text`, or none where the aligner loses its way."""
    # The aligner was trained on rooms, and takes digital silence for speech.
    pcm = (sound * 32_000 + rng.normal(0, 8, len(sound))).clip(-32_767, 32_767).astype(np.int16)
    try:
        for prepare in (lambda: aligner.set_align_text(text)), aligner.set_alignment:
            prepare()
            aligner.start_utt()
            aligner.process_raw(pcm.tobytes(), full_utt=True)
            aligner.end_utt()
    except RuntimeError:
        return []
    phones = [
        (p.start / 100 + _WINDOW_OFFSET_S, (p.start + p.duration) / 100 + _WINDOW_OFFSET_S, p.name)
        for p in aligner.get_alignment().phones()
        if p.name.isalpha() and p.name != "SIL"
    ]
    return phones if all(end - start < _LONGEST_PHONE_S for start, end, _ in phones) else []

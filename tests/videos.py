"""Synthetic videos: a photograph's face, and drawn mouths that say colours."""

import itertools
import random
from fractions import Fraction

import av
import numpy as np
from matplotlib import cbook
from PIL import Image, ImageDraw

from transmodal.media import SAMPLE_RATE

WORD_FRAMES, REST_FRAMES = 6, 4
# Each word opens the mouth to a width and a height, and sounds a tone.
SHAPES = {"red": (8, 20), "blue": (26, 5), "tan": (26, 20), "pink": (8, 7), "gold": (17, 13)}


def portrait(width=240):
    with cbook.get_sample_data("grace_hopper.jpg") as file:
        return Image.open(file).convert("L").crop((60, 40, 460, 440)).resize((width, width))


def write_video(path, frames, rate=25, rotation=0, sound=None, codec="libx264", aspect=1):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, Fraction(rate).limit_denominator(1001))
        stream.height, stream.width = np.shape(frames[0])
        stream.bit_rate, stream.codec_context.sample_aspect_ratio = 4_000_000, Fraction(aspect)
        if rotation:
            stream.set_display_rotation(rotation)
        if sound is not None:
            track = container.add_stream("pcm_s16le", SAMPLE_RATE, layout="mono")
            block = av.AudioFrame.from_ndarray(sound[None], format="fltp", layout="mono")
            block.sample_rate, block.pts = SAMPLE_RATE, 0
            container.mux(track.encode(block) + track.encode())
        for frame in frames:
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "gray")
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def _mouth(width, height):
    picture = Image.new("L", (96, 96), 150)
    ImageDraw.Draw(picture).ellipse((48 - width, 48 - height, 48 + width, 48 + height), 30)
    return np.asarray(picture)


def rest(frames):
    return [_mouth(15, 1)] * frames, np.zeros(640 * frames, np.float32)


def say(words):
    """The frames and the sound."""
    (frames, silence), tones = rest(REST_FRAMES), []
    moving = []
    for word in words:
        (width, height), swell = SHAPES[word], np.hanning(WORD_FRAMES + 2)[1:-1]
        moving += [_mouth(15 + (width - 15) * each, 1 + height * each) for each in swell]
        hertz, time = 400 * (1 + list(SHAPES).index(word)), np.arange(640 * WORD_FRAMES) / 16000
        tones.append(0.3 * np.sin(2 * np.pi * hertz * time) * np.hanning(len(time)))
    return frames + moving + frames, np.concatenate([silence, *tones, silence]).astype(np.float32)


def write_colour_clips(folder):
    """clips.tsv and words.ctm for 60 three-word sentences, each in one split only."""
    sentences = list(itertools.permutations(SHAPES, 3))
    random.Random(0).shuffle(sentences)
    rows, alignment = ["id\tsplit\tvideo\ttext"], []
    for index, words in enumerate(sentences):
        frames, sound = say(words)
        write_video(folder / f"c{index}.mkv", frames, sound=sound)
        split = "test" if index < 8 else "valid" if index < 12 else "train"
        rows.append(f"c{index}\t{split}\tc{index}.mkv\t{' '.join(words).capitalize()}.")
        starts = (REST_FRAMES + WORD_FRAMES * np.arange(3)) / 25
        alignment += [
            f"c{index} 1 {start} {WORD_FRAMES / 25} {word}"
            for start, word in zip(starts, words, strict=True)
        ]
    (folder / "words.ctm").write_text("\n".join(alignment))
    (folder / "clips.tsv").write_text("\n".join(rows) + "\n")
    return folder / "clips.tsv"

"""Small videos of every kind, written and read with PyAV alone."""

from fractions import Fraction

import numpy as np
import pytest

av = pytest.importorskip("av")


def film(
    name, frames, codec="libx264", form="yuv420p", times=None, sound=None, rate=25, **settings
):
    """`times` are in milliseconds. `settings` are the encoder's, but for `prepare(stream)`."""
    prepare = settings.pop("prepare", lambda stream: None)
    with av.open(str(name), "w") as file:
        stream = file.add_stream(codec, rate)
        coder = stream.codec_context
        coder.height, coder.width, coder.pix_fmt = *frames[0].shape[:2], form
        coder.time_base = Fraction(1, 1000 if times else rate)
        coder.bit_rate = 2_000_000
        for key, value in settings.items():
            setattr(coder, key, value)
        prepare(stream)
        track = file.add_stream(sound, 48000, layout="mono") if sound else None
        for number, pixels in enumerate(frames):
            kind = "rgba" if pixels.shape[2] == 4 else "rgb24"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format=kind)
            frame.pts, frame.time_base = times[number] if times else number, coder.time_base
            file.mux(stream.encode(frame))
            if track:
                beats = np.arange(1920 * number, 1920 * (number + 1))[None]
                tone = np.float32(0.5 * np.sin(2 * np.pi * 440 * beats / 48000))
                samples = av.AudioFrame.from_ndarray(tone, "flt", "mono")
                samples.sample_rate, samples.pts = 48000, 1920 * number
                file.mux(track.encode(samples))
        file.mux(stream.encode())
        file.mux(track.encode() if track else [])


def decoded(name, decoder=None):
    with av.open(str(name)) as file:
        coder = av.CodecContext.create(decoder, "r") if decoder else file.streams.video[0]
        return [frame for packet in file.demux(video=0) for frame in coder.decode(packet)]


def heard(name):
    """The seconds and the pitch of the first track of sound."""
    with av.open(str(name)) as file:
        frames = list(file.decode(audio=0))
    samples = np.hstack([frame.to_ndarray()[0] for frame in frames])
    seconds = len(samples) / frames[0].sample_rate
    return seconds, abs(np.fft.rfft(samples)).argmax() / seconds


def spoil(name, number):
    """Zero a packet of the video, with the bytes before it that say where it begins."""
    with av.open(str(name)) as file:
        start, size = [(p.pos, p.size) for p in file.demux(video=0) if p.size][number]
    with open(name, "r+b") as file:  # noqa: PTH123
        file.seek(start)
        file.write(bytes(size))

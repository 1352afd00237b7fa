"""A video's sound, carried over into its copy."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

from stumpc.formats.images import Unencodable
from stumpc.formats.video.container import Clock, Container, fraction, pyav

_LEAD = Fraction(1, 10)  # seconds before the start, that a decoder needs to warm up


class Sound:
    """Every track as it is or, if the output cannot hold that, encoded anew.

    The copy begins at `start` seconds of the source. What an edit has cut off stays behind.
    """

    def __init__(self, source: Container, output: Any, start: Fraction) -> None:
        self._output, self._start = output, start
        self._tracks = {
            stream.index: (self._added(stream), Clock(source, stream))
            for stream in source.file.streams.audio
            if stream.codec_context  # a phone's spatial sound has none, and a plain track beside it
        }
        if source.file.streams.audio and not self._tracks:
            raise Unencodable("its kind of sound is unknown, so it can only be copied without")
        self._resamplers: dict[tuple[object, ...], Any] = {}
        self._packets, self._reached = self._carried(source), Fraction(-1)

    def add_until(self, seconds: float) -> None:
        while self._reached <= seconds and (packet := next(self._packets, None)) is not None:
            self._reached = packet.pts * fraction(packet.time_base)
            self._output.mux(packet)

    def _added(self, stream: Any) -> Any:
        coder, output = stream.codec_context, self._output
        is_mp4 = output.format.name == "mp4"  # which holds more kinds than its players know
        known = {"aac", "ac3", "alac", "eac3", "flac", "mp3", "opus"}
        name = coder.codec.canonical_name
        if coder.name in output.supported_codecs and (name in known or not is_mp4):
            track = output.add_stream_from_template(stream, opaque=True)
        else:
            codec = "libopus" if output.format.name == "webm" else "aac"
            layout = pyav().AudioLayout(f"{coder.channels}c")
            track = output.add_stream(codec, 48000, layout=layout)
        track.metadata.clear()
        track.metadata.update({"language": stream.language} if stream.language else {})
        track.disposition = stream.disposition
        return track

    def _carried(self, source: Container) -> Iterator[Any]:
        for packet in source.packets():
            if packet.stream_index not in self._tracks:
                continue
            (track, clock), tick = self._tracks[packet.stream_index], fraction(packet.time_base)
            time = clock.time(packet.pts, packet.duration or 0) - round(self._start / tick)
            if time * tick < -_LEAD:
                continue
            packet.pts = packet.dts = time
            if track.codec_context.is_encoder:
                with suppress(pyav().InvalidDataError):  # a bad packet costs only its own sound
                    for samples in packet.decode():
                        yield from self._encoded(samples, track)
            else:
                packet.stream = track
                yield packet
        for track, _ in self._tracks.values():
            if track.codec_context.is_encoder:
                yield from track.encode()

    def _encoded(self, samples: Any, track: Any) -> Iterator[Any]:
        """A broadcast changes its channels between programmes, and an encoder cannot."""
        kind = track.index, samples.format.name, samples.layout.name, samples.sample_rate
        if kind not in self._resamplers:
            coder = track.codec_context
            self._resamplers[kind] = pyav().AudioResampler(coder.format, coder.layout, coder.rate)
        for converted in self._resamplers[kind].resample(samples):
            yield from track.encode(converted)

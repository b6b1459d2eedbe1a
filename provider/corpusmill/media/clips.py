"""Decodes a clip into thumbnails, with FFmpeg through PyAV.

Each thumbnail is the mean of the frames around one of some evenly spaced moments. A single frame would not do: a copy
at another frame rate has no frame at the same moment, and may have one from the other side of a cut.
"""

import io
from collections.abc import Iterator
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from corpusmill.media.shrinking import thumbnail_of
from corpusmill.media.thumbnails import SIDE, Thumbnails, UnreadableMediaError

MOMENTS = 16
# Half the time that a thumbnail covers. In a longer mean, all that moves before a fixed camera would fade away.
_LEAST_REACH, _MOST_REACH = 0.4, 1.0
_MOST_FRAMES_A_SECOND = 240
_USUAL_FRAME_SECONDS, _LONGEST_FRAME = 0.04, 0.125
# Only formats that hold their own frames. A playlist or a list of files would have FFmpeg open what it names.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,gif"


def _opened(content: bytes, max_pixels: int) -> InputContainer:
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none", "max_pixels": str(max_pixels)}
    return av.open(io.BytesIO(content), "r", options=options, metadata_errors="ignore")


def _video_of(container: InputContainer) -> av.VideoStream:
    for stream in container.streams.video:
        if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic:
            return stream
    raise UnreadableMediaError("corrupt_video")


def _length(container: InputContainer, max_pixels: int, max_seconds: float) -> float:
    """From the packets, without decoding them, since a header may state no length or a wrong one."""
    video, stated = _video_of(container), (container.duration or 0) / av.time_base
    if video.codec_context.width * video.codec_context.height > max_pixels:
        raise UnreadableMediaError("video_too_large")
    usual = float(1 / video.guessed_rate) if video.guessed_rate else _USUAL_FRAME_SECONDS
    start, end, end_of_any, frames = np.inf, -np.inf, 0.0, 0
    for packet in container.demux():
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None or packet.is_discard or not packet.time_base:
            continue
        time, unit = float(stamp * packet.time_base), float(packet.time_base)
        until = time + ((packet.duration or 0) * unit or usual)
        end_of_any = max(end_of_any, until)
        if packet.stream.index == video.index:
            start, end, frames = min(start, time), max(end, until), frames + 1
            if end - start > max_seconds + usual or frames > _MOST_FRAMES_A_SECOND * max(max_seconds, 1):
                raise UnreadableMediaError("video_too_long")
            if packet.is_corrupt:
                raise UnreadableMediaError("corrupt_video")
    # FFmpeg takes the end of a file that was cut short for the end of the clip.
    if not frames or end_of_any < 0.95 * stated - 0.25:
        raise UnreadableMediaError("corrupt_video")
    return float(end - start)


def _timed_frames(container: InputContainer, max_pixels: int) -> Iterator[tuple[av.VideoFrame, float, float]]:
    """Each with the times from and until which it is shown."""
    video = _video_of(container)
    video.codec_context.thread_count = 1  # Ray gives a task one core.
    video.codec_context.options = {"max_pixels": str(max_pixels)}
    usual = float(1 / video.guessed_rate) if video.guessed_rate else _USUAL_FRAME_SECONDS
    shown, first, since = None, 0.0, 0.0
    # Theora repeats a frame by an empty packet, which its decoder refuses. One without a time marks the end.
    packets = (packet for packet in container.demux(video) if packet.size or packet.dts is None)
    for frame in (frame for packet in packets for frame in video.decode(packet)):
        if frame.is_corrupt:
            raise UnreadableMediaError("corrupt_video")
        if shown is None:
            first = frame.time or 0.0
        else:
            until = since + usual if frame.time is None else max(frame.time - first, since)
            yield shown, since, until
            since = until
        shown = frame
    if shown is None:
        raise UnreadableMediaError("corrupt_video")
    yield shown, since, np.inf


def _weights_until(time: float, moments: NDArray[Any], reach: float) -> NDArray[Any]:
    """For each moment, the area up to that time of a triangle around it."""
    offsets = np.clip((time - moments) / reach, -1, 1)
    return np.asarray(offsets - offsets * np.abs(offsets) / 2)


def _means(container: InputContainer, seconds: float, max_pixels: int) -> Thumbnails:
    reach = min(max(seconds / MOMENTS, _LEAST_REACH), _MOST_REACH)
    moments = (np.arange(MOMENTS) + 0.5) * seconds / MOMENTS
    sums, totals, scaler = np.zeros((MOMENTS, SIDE, SIDE, 3), np.float32), np.zeros(MOMENTS), VideoReformatter()
    squares, frames = np.zeros(MOMENTS), 0
    for frame, since, until in _timed_frames(container, max_pixels):
        frames += 1
        weights = _weights_until(min(until, seconds), moments, reach) - _weights_until(since, moments, reach)
        if len(near := np.flatnonzero(weights > 0)):
            small = scaler.reformat(frame, SIDE, SIDE, "rgb24", interpolation="BILINEAR", threads=1).to_ndarray()
            sums[near] += weights[near, None, None, None].astype(np.float32) * small
            squares[near] += weights[near] * np.square(small, dtype=np.float32).mean()
            totals[near] += weights[near]
    quarter_turns = round(frame.rotation / 90)
    size = (frame.height, frame.width) if quarter_turns % 2 else (frame.width, frame.height)
    totals = np.maximum(totals, 1e-9)
    means = np.rot90(sums / totals[:, None, None, None], quarter_turns, (1, 2))
    motion = np.sqrt(np.maximum(squares / totals - np.square(means).mean(axis=(1, 2, 3)), 0))
    thumbnails = np.concatenate([thumbnail_of(mean.transpose(2, 0, 1), size) for mean in means])
    thumbnails["seconds"], thumbnails["jitter"] = seconds, motion * min(seconds / frames, _LONGEST_FRAME) / reach
    return thumbnails


def clip_thumbnails(content: bytes, max_pixels: int, max_seconds: float) -> Thumbnails:
    try:
        with _opened(content, max_pixels) as container:
            seconds = _length(container, max_pixels, max_seconds)
        with _opened(content, max_pixels) as container:
            return _means(container, seconds, max_pixels)
    except (av.FFmpegError, ValueError, OSError, OverflowError):
        raise UnreadableMediaError("corrupt_video") from None

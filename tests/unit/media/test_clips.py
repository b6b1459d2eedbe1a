import http.server
import threading

import pytest

from corpusmill.media.clips import clip_thumbnails
from corpusmill.media.distances import are_copies
from corpusmill.media.thumbnails import UnreadableMediaError
from tests.support.media import clip

SCENES = [1, 2, 3, 4]


def thumbnails(content, max_pixels=1_000_000, max_seconds=60):
    return clip_thumbnails(content, max_pixels, max_seconds)


@pytest.fixture(scope="module")
def original():
    return clip(SCENES, movflags="faststart", format="ismv")


@pytest.mark.parametrize(
    "settings",
    [
        {"size": (64, 48)},
        {"format": "avi", "codec": "mpeg4"},
        {"format": "mpegts"},
        {"format": "matroska", "rate": 10},
        {"rotation": 90},
    ],
    ids=str,
)
def test_a_copy_matches(original, settings):
    assert are_copies(thumbnails(original), thumbnails(clip(SCENES, **settings)), 1)


@pytest.mark.parametrize("scenes", [[1, 2, 3, 5], [1, 2, 3], [1, 2, 3, 4, 4], [1, 3, 2, 4]], ids=str)
def test_a_clip_that_shares_only_a_part_does_not(original, scenes):
    assert not are_copies(thumbnails(original), thumbnails(clip(scenes)), 1)


def test_limits_and_damage_have_their_reasons(original):
    whole = clip(SCENES, "matroska")
    for content, limits, reason in (
        (original, {"max_seconds": 3}, "video_too_long"),
        (original, {"max_pixels": 128 * 95}, "video_too_large"),
        (b"", {}, "corrupt_video"),
        (b"<html>Not found</html>", {}, "corrupt_video"),
        (whole[: len(whole) // 2], {}, "corrupt_video"),
        (clip(SCENES)[:9000], {}, "corrupt_video"),
    ):
        with pytest.raises(UnreadableMediaError, match=reason):
            thumbnails(content, **limits)
    assert thumbnails(original, max_pixels=128 * 96, max_seconds=4)["seconds"] == pytest.approx(4)


def test_what_a_playlist_names_is_not_opened(tmp_path, monkeypatch):
    (tmp_path / "clip.ts").write_bytes(clip([1], "mpegts"))
    monkeypatch.chdir(tmp_path)
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            requests.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}/clip.ts\n#EXT-X-ENDLIST\n"
        lists = map(playlist.format, [f"http://127.0.0.1:{server.server_port}", f"file://{tmp_path}"])
        for content in (*lists, "ffconcat version 1.0\nfile clip.ts\n"):
            with pytest.raises(UnreadableMediaError, match="corrupt_video"):
                thumbnails(content.encode())
        server.shutdown()
    assert requests == []

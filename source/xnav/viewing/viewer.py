"""One way to watch a robot, whether in a video file or in the browser."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from xnav.viewing.scene import Frame


class Viewer(Protocol):
    def show(self, frame: Frame) -> None:
        """Call once for each control step."""


def open_viewer(video: Path | None, port: int = 8080, step_s: float = 0.02) -> AbstractContextManager[Viewer]:
    """Films to `video` (.mp4 or .gif), or without one serves a view on loopback that runs at real time."""
    # Imported late, so that filming does not wait for Viser's web stack.
    if video is None:
        from xnav.viewing.browser import open_browser

        return open_browser(port, step_s)
    from xnav.viewing.video import open_video

    return open_video(video, step_s)

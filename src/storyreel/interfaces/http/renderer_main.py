"""The renderer process: reads one `Render` from standard input, and sends its progress, then its error or None."""

import os
import pickle
import shutil
import sys
import threading
import zipfile
from pathlib import Path

from storyreel.core.errors import StoryreelError
from storyreel.export.files import explained, write_clips
from storyreel.export.progress import Report
from storyreel.export.reel import write_reel
from storyreel.interfaces.http.rendering import Render, Rendered

NICENESS = 10  # Questions come first.


def write(render: Render, report: Report) -> None:
    if render.file.suffix == ".mp4":
        write_reel(render.title, render.cuts, render.file, report)
        return
    write_clips(render.cuts, clips := render.file.with_suffix(""), is_source=lambda _: False, report=report)
    with zipfile.ZipFile(render.file, "w") as bundle:
        for clip in sorted(clips.iterdir()):
            bundle.write(clip, clip.name)
            clip.unlink()


def leave_with_the_service(folder: Path) -> None:
    """Standard input ends only if the service has died, and then nobody else would clear up."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A library that prints must not write into the reply.
    if sys.platform != "win32":
        os.nice(NICENESS)
    render: Render = pickle.load(sys.stdin.buffer)
    threading.Thread(target=leave_with_the_service, args=[render.file.parent], daemon=True).start()

    def report(done: float, total: float) -> None:
        pickle.dump(Rendered(done, total), replies)
        replies.flush()

    with replies:
        try:
            with explained(render.file):
                write(render, report)
        except StoryreelError as error:
            pickle.dump(error, replies)
        else:
            pickle.dump(None, replies)


if __name__ == "__main__":
    main()

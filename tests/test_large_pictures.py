"""The decoder takes a short cut with large pictures, which must not show."""

from itertools import pairwise

import av
import numpy as np
import pytest
from media import RATE, scene, write
from PIL import Image

from storyreel.indexer.decoding import decode
from storyreel.indexer.events import DecodeRequest, Picture
from storyreel.media.images import square

SIDE, CUTS = 224, [0, 17, 46, 76]


def test_cuts_and_stills_are_those_of_a_full_decoding(tmp_path):
    """So few bits leave strong block edges. Leaving them in every frame, and not only in some, fails this test."""
    shots = zip(("astronaut", "coffee", "chelsea"), pairwise(CUTS), strict=True)
    frames = [frame for name, (start, end) in shots for frame in scene(name, (end - start) / RATE, (1280, 720))]
    options = {"preset": "veryfast", "crf": "36", "x264-params": "scenecut=0:b-adapt=0"}
    path, events = write(tmp_path / "a.mp4", frames, options=options), []
    decoded = decode(DecodeRequest(str(path), picture_side=SIDE, listen=False), events.append)
    assert [shot.start for shot in decoded.shots] == pytest.approx(np.array(CUTS[:-1]) / RATE)

    with av.open(path) as container:
        whole = {round(frame.time * RATE): frame.reformat(640, 360, "rgb24") for frame in container.decode(video=0)}
    stills = [event.pixels for event in events if isinstance(event, Picture)]
    for keyframe, still in zip(decoded.keyframes, stills, strict=True):
        expected = square(Image.fromarray(whole[round(keyframe.time * RATE)].to_ndarray()), SIDE)
        assert np.abs(still.astype(int) - expected).mean() < 0.2

"""Simulated candidate pools, on which the shipped weights are trained. No real video goes into them.

A topic is a handful of events. Each video on it shows some of them, in order and in a look of its own. Other videos
are about neighbouring topics. The policy is told how well each frame matches the query, but only through noise.
"""

from dataclasses import dataclass

import numpy as np

from storyreel.records import Floats
from storyreel.summarizer.pool import Pool, centred, make_pool
from storyreel.vectors import unit

WIDTH = 96
MOST_FRAMES = 64


@dataclass(frozen=True)
class Simulated:
    """The pool, and the truth behind it, which only the rewards may see."""

    pool: Pool
    on_topic: Floats  # (N,), 1 or 0
    events: Floats  # (N,), each frame's event, or -1 off the topic
    images: Floats  # (events, WIDTH), what a perfect image search for the topic would return


def simulate(random: np.random.Generator, least_frames: int) -> Simulated:
    def directions(*shape: int) -> Floats:
        return unit(random.standard_normal((*shape, WIDTH)))

    event_count, on_count, off_count = (int(random.integers(*span)) for span in ((4, 13), (2, 11), (0, 30)))
    topic_share, look_share, grain = random.uniform(0.4, 0.9), random.uniform(0.4, 1.0), random.uniform(0.3, 0.8)
    gap, video_noise, frame_noise = random.uniform(1.2, 3.0), random.uniform(0.3, 0.8), random.uniform(0.4, 0.9)
    longest = random.integers(2, 9)
    topics: Floats = np.add(topic_share * directions(6, 1), directions(6, event_count))
    kinship = np.array([1, *random.uniform(0, 0.8, 5)])
    topics = kinship[:, None, None] * topics[0] + np.sqrt(1 - kinship**2)[:, None, None] * topics
    topic_matches = gap * np.where(kinship < 1, kinship / 2, 1)

    rows: list[tuple[Floats, int, float, float, float, int]] = []
    video = 0
    while video < on_count + off_count or len(rows) < least_frames:
        topic = random.integers(1, len(topics)) if on_count <= video < on_count + off_count else 0
        look, video_match = look_share * directions(), topic_matches[topic] + random.normal(0, video_noise)
        for event in np.sort(random.integers(0, event_count, random.integers(1, longest + 1))):
            is_aside = video > 0 and random.random() < 0.12  # A title card, or a presenter.
            content = directions() if is_aside else topics[topic, event]
            match = video_match - is_aside * topic_matches[topic] + random.normal(0, frame_noise)
            position = (event + random.random()) / event_count
            rows.append(
                (
                    content + look + grain * directions(),
                    video,
                    match,
                    video_match,
                    position,
                    -1 if topic or is_aside else event,
                )
            )
        video += 1

    # Retrieval keeps the best matches. The first row is on topic, and stays so that there is always one.
    rows[1:] = sorted(rows[1:], key=lambda row: -row[2] - row[3])[: MOST_FRAMES - 1]
    vectors, videos, matches, video_matches, positions, events = map(np.array, zip(*rows, strict=True))
    pool = make_pool(centred(unit(vectors)), videos, matches, video_matches, positions)
    images = unit(unit(topics[0]) - unit(vectors).mean(axis=0) / 2)
    return Simulated(pool, (events >= 0).astype(np.float32), events, images)

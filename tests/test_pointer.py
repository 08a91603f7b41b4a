"""The pointer network and its training, against the literal equations and planted truth."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice

import literal
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pools import frames_of, unstopping
from safetensors.torch import save_file

from storyreel import ArchiveError
from storyreel.core.vectors import unit
from storyreel.summarizer import baselines, worth
from storyreel.summarizer.evaluation import summary_f1
from storyreel.summarizer.features import column
from storyreel.summarizer.frames import relevance_of
from storyreel.summarizer.hiding import lesson_from
from storyreel.summarizer.policies import new_policy, shipped_policy, weights_of
from storyreel.summarizer.pool import Pool, make_pool
from storyreel.summarizer.pretraining import train_on_simulation
from storyreel.summarizer.rewards import PAPER_BETAS, betas_at, unlabelled_task
from storyreel.summarizer.simulation import simulate
from storyreel.summarizer.traced import Rules, TracedPointer, current_pointer
from storyreel.summarizer.weights import trained_file
from storyreel.summarizer.worth import Lesson, are_taken

SIZES = st.lists(st.integers(1, 5), min_size=1, max_size=6)


def lively(form, seed=0):
    """Fresh weights give almost flat distributions, which would hide a wrong term."""
    policy = new_policy(form, 16, 6, seed).requires_grad_(False)
    for name, weights in policy.named_parameters():
        weights *= 4 if "attention" in name else 1
    return policy


@pytest.mark.parametrize("form", ["paper", "default"])
@settings(max_examples=25)
@given(SIZES, st.integers(0, 99), st.integers(0, 3))
def test_the_fast_decoder_equals_the_literal_equations(form, sizes, seed, images):
    policy, pool = lively(form, seed), make_pool(frames_of(sizes, seed, images))
    picks, policies = policy(pool, sum(sizes))
    expected, distributions = literal.decode(policy, pool, sum(sizes))
    assert picks[0].tolist() == expected and sorted(expected) == list(range(sum(sizes)))
    torch.testing.assert_close(policies[0], torch.stack(distributions), atol=1e-4, rtol=1e-3)
    assert policies[0].sum(dim=1).tolist() == pytest.approx([1] * sum(sizes), abs=1e-4)


@pytest.mark.parametrize("form", ["paper", "default"])
def test_padding_in_a_batch_changes_nothing(form):
    pools = [make_pool(frames_of(sizes, n, n)) for n, sizes in enumerate([[4, 1], [2, 2, 5, 3], [9]])]
    policy = lively(form)
    assert policy(Pool.stack(pools), 4)[0].tolist() == [policy(pool, 4)[0][0].tolist() for pool in pools]


@cache
def both_ways(name):
    policy = shipped_policy().requires_grad_(False) if name == "shipped" else lively(name)
    return policy, TracedPointer("paper" if name == "paper" else "default", weights_of(policy))


@pytest.mark.parametrize("name", ["shipped", "default", "paper"])
@settings(max_examples=40)
@given(st.lists(st.integers(1, 20), min_size=1, max_size=12), st.integers(0, 999), st.integers(0, 3), st.data())
def test_the_shipped_graphs_choose_as_torch_does(name, sizes, seed, images, data):
    """If this fails after a change to the networks, run `python -m storyreel.summarizer.tracing`."""
    (policy, traced), pool = both_ways(name), make_pool(frames_of(sizes, seed, images))
    length = data.draw(st.integers(1, min(sum(sizes), 12)))
    pins = data.draw(st.lists(st.integers(0, sum(sizes) - 1), max_size=min(length, 3), unique=True))
    picks, policies = policy(pool, length, first=pins)
    steps = list(islice(traced.steps(pool, pins, unstopping(pool)), length))
    assert [pick for pick, _ in steps] == picks[0].tolist()
    np.testing.assert_allclose([each for _, each in steps], policies[0], atol=1e-4, rtol=1e-2)
    taken = len(pins) + int(are_taken(policies[:, len(pins) :].numpy()).sum())
    assert traced(pool, length, pins) == picks[0, :taken].tolist()


@given(SIZES, st.integers(0, 99), st.floats(1, 40))
def test_sure_frames_fill_a_budget_until_none_fits(sizes, seed, budget):
    frames = frames_of(sizes, seed)
    picks = both_ways("shipped")[1](
        make_pool(frames), 99, (), Rules(frames.seconds, budget, frames.are_matches, frames.are_matches)
    )
    left = budget - frames.seconds[picks].sum()
    assert left >= 0 and len(set(picks)) == len(picks) and all(np.delete(frames.seconds, picks) > left)


def test_threads_may_share_a_traced_pointer():
    traced, pools = both_ways("shipped")[1], [make_pool(frames_of([5, 3, n], n)) for n in range(1, 25)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda pool: traced(pool, 6), pools)) == [traced(pool, 6) for pool in pools]


@pytest.mark.parametrize("form", ["paper", "default"])
def test_an_archives_own_weights_are_used_as_soon_as_they_change(form, tmp_path):
    file, pool, summaries = trained_file(tmp_path, form), make_pool(frames_of([9, 9, 9])), []
    file.parent.mkdir()
    for seed in (1, 2):
        save_file((policy := lively(form, seed)).state_dict(), file)
        summaries.append(current_pointer(tmp_path, form, tmp_path / "cache")(pool, 8, (), unstopping(pool)))
        assert summaries[-1] == policy(pool, 8)[0][0].tolist()
    assert summaries[0] != summaries[1] and list(file.parent.iterdir()) == [file]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    pool = make_pool(frames_of([9, 9, 9]))
    assert current_pointer(tmp_path, "default", tmp_path / "cache")(pool, 8) == both_ways("shipped")[1](pool, 8)


@pytest.mark.parametrize("fault", ["cut short", "a weight missing", "a wrong shape", "the other form"])
def test_damaged_weights_are_named(fault, tmp_path):
    file, weights = trained_file(tmp_path, "default"), lively("default").state_dict()
    file.parent.mkdir()
    others = {
        "a weight missing": {name: each for name, each in weights.items() if name != "stop_key"},
        "a wrong shape": weights | {"embed_story.weight": torch.zeros(32, 4)},
        "the other form": lively("paper").state_dict(),
    }
    save_file(others.get(fault, weights), file)
    if fault == "cut short":
        file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(ArchiveError, match=r"default\.safetensors is damaged"):
        current_pointer(tmp_path, "default", tmp_path / "cache")


@given(SIZES.filter(lambda sizes: sum(sizes) > 1), st.integers(0, 99), st.data())
def test_the_rewards_equal_the_literal_equations(sizes, seed, data):
    pool = make_pool(frames_of(sizes, seed))
    picks = data.draw(st.lists(st.integers(0, sum(sizes) - 1), min_size=2, unique=True))
    *papers, spread = unlabelled_task(pool, as_in_paper=True).rewards(np.array([picks]))[0].tolist()
    frames = pool.frames[0]
    assert papers == pytest.approx(literal.rewards(frames[picks], frames, pool.guides[0]), abs=2e-3)
    uses = np.bincount(pool.videos[0, picks])
    assert spread == pytest.approx(sum(1 / n for count in uses for n in range(1, count + 1)) / len(picks))


def test_a_summary_of_one_frame_has_finite_rewards():
    assert np.isfinite(unlabelled_task(make_pool(frames_of([3]))).rewards(np.array([[1]]))).all()


def test_the_schedule_is_the_papers():
    assert betas_at(PAPER_BETAS, 59 / 90) == pytest.approx((1 / 3, 1 / 3, 1 / 3, 0, 0))
    assert betas_at(PAPER_BETAS, 60 / 90) == pytest.approx((1 / 4, 1 / 4, 1 / 4, 1 / 4, 0))


@given(SIZES, st.integers(0, 99), st.data())
def test_gains_equal_a_plain_count(sizes, seed, data):
    frames, random = frames_of(sizes, seed, width=3)._replace(is_timed=True), np.random.default_rng(seed)
    on_topic, events = random.random(sum(sizes)) < 0.7, random.integers(3, size=sum(sizes))
    picks = data.draw(st.lists(st.integers(0, sum(sizes) - 1), min_size=1, unique=True))

    def gain(frame, before):
        is_new_event = not any(on_topic[each] and events[each] == events[frame] for each in before)
        is_new_video = frames.videos[frame] not in frames.videos[before]
        nearest = max([0, *(frames.vectors[each] @ frames.vectors[frame] for each in before)])
        fresh = min((worth.REPETITION - nearest) / (worth.REPETITION - worth.VARIATION), 1)
        value = fresh * (worth.ON_TOPIC + worth.NEW_EVENT * is_new_event + worth.NEW_VIDEO * is_new_video)
        return (value if on_topic[frame] else -worth.OFF_TOPIC_COST) * (frames.seconds[frame] / 4) ** -worth.BREVITY

    expected = [[*(gain(frame, picks[:step]) for frame in range(sum(sizes))), 0] for step in range(len(picks))]
    gains = Lesson.of(frames, on_topic, events[:, None] == events).gains(np.array([picks]))
    np.testing.assert_allclose(gains[0], expected, atol=1e-4)


def test_a_real_search_teaches_with_its_best_video_hidden():
    frames = frames_of([3, 3, 3])
    frames = frames._replace(
        video_matches=np.array([3.0, 1, 1])[frames.videos], subjects=np.eye(8)[np.array([0, 0, 1])[frames.videos]]
    )
    lesson, rest = lesson_from(frames), frames.videos[frames.videos > 0]
    assert (
        lesson.pool.present.shape == (1, 6)
        and lesson.on_topic[0, rest == 1].min() > 0.9 > 0.6 > lesson.on_topic[0, rest == 2].max()
    )


@pytest.fixture(scope="module")
def unseen():
    random = np.random.default_rng(12345)
    return Lesson.stack([simulate(random, 16) for _ in range(150)])


def mean_reward(policy, lesson):
    with torch.no_grad():
        return float(lesson.reward(*(each.numpy() for each in policy(lesson.pool, 8))).mean())


def test_the_shipped_weights_beat_untrained_ones_and_the_top_hits(unseen):
    pool = unseen.pool
    relevance = relevance_of(*(pool.features[..., column(name)] for name in ("match_shortfall", "video_shortfall")))
    top = np.argsort(np.where(pool.present, -relevance, np.inf))[:, :8]
    rivals = [
        float(unseen.reward(top).mean()),
        *(mean_reward(new_policy("default", 0, 0, seed), unseen) for seed in range(3)),
    ]
    assert mean_reward(shipped_policy(), unseen) > max(rivals) + 0.05


def test_the_shipped_weights_stop_where_the_topic_runs_out(unseen):
    with torch.no_grad():
        picks, policies = (each.numpy() for each in shipped_policy()(unseen.pool, 16))
    on_topic, is_taken = np.take_along_axis(unseen.on_topic, picks, axis=1), are_taken(policies) > 0
    assert 0.1 < 1 - is_taken.mean() < 0.6 and on_topic[~is_taken].mean() < 0.3 < 0.5 < on_topic[is_taken].mean()


def test_training_on_the_simulation_is_seeded_and_learns(unseen):
    policies = [new_policy("default", 0, 0) for _ in range(3)]
    untrained = mean_reward(policies[0], unseen)
    assert train_on_simulation(policies[0], 3, seed=1) == train_on_simulation(policies[1], 3, seed=1)
    train_on_simulation(policies[2], 50, seed=1)
    assert mean_reward(policies[2], unseen) > untrained + 0.05


@pytest.mark.parametrize("method", baselines.BASELINES)
def test_simple_methods_keep_pins_and_repeat_nothing(method):
    picks = baselines.BASELINES[method](frames_of([5, 5, 5]), 6, [7, 2])
    assert picks[:2] == [7, 2] and len(set(picks)) == 6


def test_simple_methods_do_what_their_names_say():
    frames = frames_of([4, 4, 4])
    centres = np.eye(16)[[0] * 6 + [1] * 3 + [2] * 3]
    frames = frames._replace(
        vectors=unit(centres + 0.05 * frames.vectors), matches=-np.arange(12) / 10, video_matches=np.zeros(12)
    )
    assert baselines.top(frames, 3, []) == [0, 1, 2]
    assert baselines.mmr(frames._replace(matches=-(np.arange(12.0) ** 3)), 2, []) == [0, 6]
    assert sorted(centres[baselines.kmeans(frames, 3, [])].argmax(axis=1)) == [0, 1, 2]
    task, (first, second) = unlabelled_task(make_pool(frames)), baselines.greedy(frames, 2, [])
    assert second == max(set(range(12)) - {first}, key=lambda frame: task.reward(np.array([[first, frame]])))


def test_f1_matches_each_frame_once_below_the_threshold():
    def greys(*levels):
        return [Image.new("L", (30, 20), level) for level in levels]

    # Taking 100 for 110 would leave 80 with no partner.
    assert summary_f1(greys(110, 80), [greys(100, 125)], threshold=0.1) == 1
    assert summary_f1(greys(0, 0, 0, 200), [greys(0, 100), greys(200)], threshold=0.1) == pytest.approx(
        (2 / 6 + 2 / 5) / 2
    )
    assert summary_f1(greys(0), [greys(30)], threshold=0.1) == summary_f1([], [greys(30)], threshold=0.1) == 0


@pytest.mark.parametrize("form", ["paper", "default"])
def test_a_gpu_chooses_as_the_cpu_does(form, needs_gpu):
    needs_gpu(torch.cuda.is_available(), "a GPU")
    policy, pool = lively(form), make_pool(frames_of([4, 3, 5]))
    expected = policy(pool, 5)[0].tolist()
    assert policy.cuda()(pool, 5)[0].tolist() == expected

"""Sequences of add, change, move, copy, remove and search, against a dictionary that does it by brute force."""

import itertools
import os
import shutil

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from media import clip, srt

from storyreel import Archive

NAMES = st.sampled_from(["a/1", "a/2", "a/3", "b/1", "b/2"])
SEEDS = st.integers(0, 3)
WORDS = ["harbour", "orchard", "tunnel"]


def test_the_archive_agrees_with_the_oracle(tmp_path, small_models):
    contents = {seed: clip(tmp_path / f"{seed}.mp4", seed) for seed in range(4)}
    runs, clock = itertools.count(), itertools.count(1)

    class Library(RuleBasedStateMachine):
        """`disk` and `known` map a name to its content and its one subtitle word."""

        def __init__(self):
            super().__init__()
            self.root = tmp_path / f"run{next(runs)}"
            for folder in "ab":
                (self.root / folder).mkdir(parents=True)
            self.archive = Archive(self.root.with_suffix(".storyreel"), **small_models)
            self.disk, self.known, self.offline = {}, {}, set()
            self.put("a/1", 0, WORDS[0])
            self.index()

        def path(self, name, suffix=".mp4"):
            return self.root / f"{name}{suffix}"

        @rule(name=NAMES, seed=SEEDS, word=st.sampled_from(WORDS))
        def put(self, name, seed, word):
            shutil.copy(contents[seed], self.path(name))
            self.path(name, ".srt").write_text(srt((0, 1, word)))
            for suffix in (".mp4", ".srt"):
                os.utime(self.path(name, suffix), (0, next(clock)))
            self.disk[name] = seed, word

        @rule(name=NAMES)
        def delete(self, name):
            if self.disk.pop(name, None):
                self.path(name).unlink()
                self.path(name, ".srt").unlink()

        @rule(old=NAMES, new=NAMES)
        def move(self, old, new):
            if old in self.disk and old != new:
                for suffix in (".mp4", ".srt"):
                    self.path(old, suffix).replace(self.path(new, suffix))
                self.disk[new] = self.disk.pop(old)

        @rule()
        def index(self):
            assert self.archive.index([self.root], restore=True).ok
            arrived = {seed for name, (seed, _) in self.disk.items() if self.known.get(name, (None,))[0] != seed}
            self.known = {name: entry for name, entry in self.known.items() if entry[0] not in arrived} | self.disk
            self.offline = self.known.keys() - self.disk.keys()
            self.search(None)

        @precondition(lambda self: self.known)
        @rule(data=st.data())
        def remove(self, data):
            name = data.draw(st.sampled_from(sorted(self.known)))
            self.archive.remove(self.path(name))
            del self.known[name]
            self.search(None)

        @rule(folder=st.sampled_from([None, "a", "b"]))
        def search(self, folder):
            states = {str(self.path(name)): "offline" if name in self.offline else "done" for name in self.known}
            assert {file.path: file.status for file in self.archive.status() if file.status != "removed"} == states
            shown = {}
            for seed in {seed for seed, _ in self.known.values()}:
                copies = sorted(name for name in self.known if self.known[name][0] == seed)
                if inside := [name for name in copies if name.startswith(folder or "")]:
                    shown[self.path(min(inside, key=lambda name: name in self.offline))] = self.known[copies[0]][1]
            filters = {"folder": self.root / folder} if folder else {}
            assert sorted(each.path for each in self.archive.search("anything", **filters)) == sorted(shown)
            for word in WORDS:
                assert {each.path for each in self.archive.search(f'"{word}"', **filters)} == {
                    path for path in shown if shown[path] == word
                }

        def teardown(self):
            assert self.archive.check() == []
            self.archive.close()

    run_state_machine_as_test(Library, settings=settings(max_examples=10, stateful_step_count=25))

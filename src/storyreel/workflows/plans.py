"""What an upgrade would do. Nothing is downloaded, loaded or written to find out."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from storyreel.core.records import UpgradeStep
from storyreel.models.encoder import known_families
from storyreel.models.loading import Models
from storyreel.models.roles import Role
from storyreel.store.reader import Reader
from storyreel.store.track_queries import Due
from storyreel.tracks import TRACKS, roles_of
from storyreel.tracks.track import Track
from storyreel.workflows.workspace import Workspace

NO_MAKER = "\0"
WORD_RULES, DESCRIBING_SECONDS = "the stems and spellings of each language", 0.1


@dataclass(frozen=True)
class Plan:
    """For these `tracks` of these `videos`, or of all. With `redo`, a track is due even if it is up to date."""

    reader: Reader
    models: Models
    tracks: list[Track]
    videos: Collection[int] | None = None
    redo: bool = False

    @cached_property
    def changing_roles(self) -> list[Role]:
        spaces = self.reader.spaces
        return [
            role
            for role in roles_of(self.tracks)
            if role.name in spaces and not self.models.is_wanted(spaces[role.name], role)
        ]

    def unstaged(self, role: Role) -> list[int]:
        """The chosen videos that have no vectors yet in the role's new space."""
        begun = (each for each in self.reader.stored_spaces if each.state == "staged" and each.space.role == role.name)
        number = next((each.number for each in begun if self.models.is_wanted(each.space, role)), None)
        return self.reader.tracks.unstaged(number, self.videos)

    def due(self, track: Track) -> list[Due]:
        """The chosen videos that have to be read for the track."""
        if track.made_from == "records":
            return []
        is_all = self.redo or (track.stand_in and track.role in self.changing_roles)
        return self.reader.tracks.due(track.name, NO_MAKER if is_all else track.maker(self.models), self.videos)

    def by_old_rules(self) -> list[int]:
        """The chosen videos whose words were indexed with no regard to their language."""
        videos = self.reader.videos_in("") if any(track.kinds for track in self.tracks) else []
        return [video for video in videos if self.videos is None or video in self.videos]

    def steps(self, workers: int, is_online: Callable[[Due], bool] = lambda due: due.was_online) -> list[UpgradeStep]:
        changing, steps = self.changing_roles, []
        for role in changing:
            videos, users = (
                self.unstaged(role),
                tuple(name for name, track in TRACKS.items() if role in roles_of([track])),
            )
            shelves = (
                name for name, shelf in self.reader.shelves.items() if shelf.role == role.name and shelf.is_searched
            )
            items = sum(self.reader.count_vectors(shelf, videos) for shelf in shelves)
            seconds = items * known_families()[self.reader.spaces[role.name].family].cost / workers
            steps.append(
                UpgradeStep(users, self.models.wanted_files(role).recorded_name, len(videos), False, round(seconds))
            )
        for track in self.tracks:
            if due := self.due(track):
                online = list(filter(is_online, due))
                model = (
                    self.models.wanted_files(track.role).recorded_name
                    if track.role in changing and track.role
                    else track.maker(self.models)
                )
                seconds = sum(each.duration for each in online) * track.cost / workers
                steps.append(
                    UpgradeStep((track.name,), model, len(online), True, round(seconds), len(due) - len(online))
                )
        if videos := self.by_old_rules():
            worded = tuple(name for name, track in TRACKS.items() if track.kinds)
            steps.append(UpgradeStep(worded, WORD_RULES, len(videos), False, round(len(videos) * DESCRIBING_SECONDS)))
        return steps


def notices_of_other_models(workspace: Workspace) -> list[str]:
    """For `index`, which makes nothing again: one for each model that was named, and that some video lacks."""
    if not (chosen := workspace.chosen_models()):
        return []
    with workspace.reading() as reader:
        steps = Plan(reader, workspace.models_for(reader), list(TRACKS.values())).steps(workspace.settings.workers)
    return [
        f"`index` does not change what is already made. To bring the archive to {model}, run "
        f"`storyreel upgrade --{setting.replace('_', '-')} {model}`."
        for setting, model in chosen.items()
        if any(step.model == model and (step.videos or not step.needs_video) for step in steps)
    ]

"""Where a pointer network's weights come from: the archive, if it has been trained, and else the package."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load

from storyreel.core.errors import ArchiveError, UsageError
from storyreel.core.records import Floats, Form

SHIPPED_FILE = Path(__file__).with_name("policy.safetensors")
Weights = dict[str, Floats]


def trained_file(archive: Path, form: Form) -> Path:
    return archive / "policies" / f"{form}.safetensors"


def has_outdated_weights(archive: Path, form: Form) -> bool:
    """Those that release 0.1 trained for its default form, which saw other things and could not stop."""
    file = trained_file(archive, form)
    return form == "default" and file.exists() and "embed_guide.weight" in read_weights(file)


def current_file(archive: Path, form: Form) -> Path:
    if (file := trained_file(archive, form)).exists() and not has_outdated_weights(archive, form):
        return file
    if form == "paper":
        raise UsageError("the paper's form has no weights for this archive yet: run `storyreel train --form paper`")
    return SHIPPED_FILE


def read_weights(file: Path) -> Weights:
    try:
        return load(file.read_bytes())
    except SafetensorError as error:
        raise damaged(file) from error


def damaged(file: Path) -> ArchiveError:
    return ArchiveError(f"{file} is damaged; delete it, and train again if you wish")


def set_aside_paper_form(archive: Path) -> bool:
    """Its weights are tied to the vectors that they were trained on. Returns whether there were any."""
    file = trained_file(archive, "paper")
    file.with_suffix(".checkpoint").unlink(missing_ok=True)
    if has_weights := file.exists():
        file.replace(file.with_suffix(".before-upgrade"))
    return has_weights

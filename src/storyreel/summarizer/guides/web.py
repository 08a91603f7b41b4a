"""Pictures for a query from the web: few, small, cached, and never a reason for the summary to fail."""

import hashlib
import io
import json
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from itertools import islice
from pathlib import Path

from PIL import Image

from storyreel.core.errors import InputError
from storyreel.core.records import Guide
from storyreel.core.settings import Settings
from storyreel.media.images import open_image
from storyreel.summarizer.guides.fetching import Fetcher, FetchError, Refused
from storyreel.summarizer.guides.services import SERVICES, Result, Service, plain_words

MOST_IMAGES, MOST_IMAGE_BYTES, MOST_IMAGE_PIXELS = 16, 2 * 2**20, 4096 * 4096
DOWNLOADS_AT_ONCE = 2  # Wikimedia asks for no more.
KEPT_SIDE = 384
CACHED_QUERIES, CACHED_SECONDS = 200, 30 * 24 * 3600
Pictures = list[tuple[Image.Image, Guide]]


def web_pictures(query: str, settings: Settings) -> tuple[Pictures, list[str]]:
    """The pictures that could be had, and notices about those that could not."""
    service, words = SERVICES[settings.web_service], plain_words(query)
    url = settings.web_url or service.url
    folder = settings.cache_dir.expanduser() / "web images" / hashlib.sha256(f"{url} {words}".encode()).hexdigest()[:24]
    if cached := read_cache(folder):
        return cached, []
    contact = f" ({settings.web_contact})" if settings.web_contact else ""
    fetcher = Fetcher(url, f"storyreel/{version('storyreel')}{contact}", time.monotonic() + settings.web_timeout)
    results: list[Result] = []
    faults: list[Exception] = []
    try:
        for result in islice(service.search(fetcher, query), MOST_IMAGES * bool(words)):
            results.append(result)  # One by one, so that a later page's failure keeps the earlier ones.
    except FetchError as error:
        faults.append(error)
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        faults.append(FetchError("its answer was not in the form that it documents"))

    def download(result: Result) -> tuple[Image.Image, Guide] | None:
        try:
            image = open_image(io.BytesIO(fetcher.get(str(result[0]), MOST_IMAGE_BYTES)), MOST_IMAGE_PIXELS)
        except (FetchError, InputError) as error:
            faults.append(error)
            return None
        image.thumbnail((KEPT_SIDE, KEPT_SIDE))
        return image, result[1]

    with ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
        pictures = [picture for picture in pool.map(download, results) if picture]
    advice = contact_advice(service, settings) if any(isinstance(fault, Refused) for fault in faults) else ""
    if not pictures:
        cause = faults[0] if faults else "it found none"
        return [], [f"No images came from {service.name} ({cause}), so the summary does without.{advice}"]
    if len(faults) <= len(pictures) / 4:  # A poor haul is worth another try next time.
        with suppress(OSError):
            write_cache(folder, pictures)
    return pictures, [f"Some images from {service.name} could not be used ({faults[0]}).{advice}"] if faults else []


def contact_advice(service: Service, settings: Settings) -> str:
    if not service.wants_contact:
        return ""
    step = "Check that the setting web_contact is" if settings.web_contact else "Set web_contact to"
    return f" It turns away callers that it cannot reach. {step} your e-mail address or web page."


def read_cache(folder: Path) -> Pictures:
    try:
        if time.time() - folder.stat().st_mtime < CACHED_SECONDS:
            credits = json.loads((folder / "credits.json").read_bytes())
            return [(open_image(folder / f"{number}.png"), Guide(**credit)) for number, credit in enumerate(credits)]
    except OSError, ValueError, TypeError, InputError:
        pass
    return []


def write_cache(folder: Path, pictures: Pictures) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    oldest_first = sorted(folder.parent.iterdir(), key=lambda each: each.stat().st_mtime)
    for old in (folder, *oldest_first[: -CACHED_QUERIES + 1]):
        shutil.rmtree(old, ignore_errors=True)
    draft = Path(tempfile.mkdtemp(dir=folder.parent))
    for number, (image, _) in enumerate(pictures):
        image.save(draft / f"{number}.png", compress_level=1)
    (draft / "credits.json").write_text(json.dumps([asdict(guide) for _, guide in pictures]))
    draft.rename(folder)

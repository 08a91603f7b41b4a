"""A sentence model's tokenizer, and what is found out about it on first use."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from storyreel.models.encoder import once, shipped_lines
from storyreel.models.files import ModelFiles
from storyreel.models.scripts import scripts_known

TOKENIZER, PIECES = "tokenizer.json", "sentencepiece.bpe.model"
# XLM-R puts these ids before SentencePiece's own, which are one less.
START, END, UNKNOWN = 0, 2, 3
AWKWARD_TEXTS = ("Überschwemmte  Straße, 12.5 km", "東京の夜 🐕", "«Où?» — l’été…", "مرحبًا", "नमस्ते")
Tokenize = Callable[[str], list[int]]


@dataclass(frozen=True)
class Findings:
    """The `scripts` that the model reads, if they can be told, and whether SentencePiece gives the same tokens."""

    scripts: list[str] | None
    has_same_pieces: bool


def findings_of(files: ModelFiles) -> Findings:
    def find(folder: Path) -> None:
        found = Findings(None, False)
        if (files.folder / TOKENIZER).is_file():
            tokenizer = full_tokenizer(files)
            tokens = tokenizer.decode_batch([[number] for number in range(tokenizer.get_vocab_size())])
            texts = (*shipped_lines("probe_sentences.tsv"), *AWKWARD_TEXTS)
            quick = by_pieces(files, most=512) if (files.folder / PIECES).is_file() else None
            is_same = quick is not None and all(quick(text) == tokenizer.encode(text).ids for text in texts)
            found = Findings(scripts_known(token.removeprefix("##") for token in tokens), is_same)
        (folder / "findings.json").write_text(json.dumps(asdict(found)))

    def load() -> Findings:
        return Findings(**json.loads((files.prepared("tokens-1", find) / "findings.json").read_bytes()))

    return once(("tokens", files.fingerprint), load)


def load_tokenizer(files: ModelFiles, most: int) -> Tokenize:
    """A multilingual tokenizer.json takes twice as long to load as the SentencePiece model that it was made from."""
    if findings_of(files).has_same_pieces and (files.folder / PIECES).is_file():
        return by_pieces(files, most)
    tokenizer = full_tokenizer(files)
    tokenizer.enable_truncation(most)
    return lambda text: tokenizer.encode(text).ids


def full_tokenizer(files: ModelFiles) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_buffer((files.folder / TOKENIZER).read_bytes())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def by_pieces(files: ModelFiles, most: int) -> Tokenize:
    from sentencepiece import SentencePieceProcessor

    # By content, since the sentence model and the reranker have the same file, and it is slow to load.
    saved = (files.folder / PIECES).read_bytes()
    pieces = once(("pieces", sha256(saved).digest()), lambda: SentencePieceProcessor(model_proto=saved))
    return lambda text: [START, *(piece + 1 if piece else UNKNOWN for piece in pieces.encode(text)[: most - 2]), END]

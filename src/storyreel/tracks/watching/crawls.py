"""A ticker shows each piece of its text several times as it passes, and again on every round."""

from storyreel.core.words import WORD, words_of
from storyreel.tracks.watching.following import Sighting

CRAWL_LETTERS, PIECE_LETTERS = 20, 8
# More than one misread letter makes.
LEAST_NEW_PIECES = 10
# These are kept from before what is new, so that a phrase is not cut in two.
LEAD_WORDS = 3


class Crawl:
    """Give it a video's moving lines, in order of time."""

    def __init__(self) -> None:
        self._seen = set[str]()

    def news_in(self, line: Sighting) -> Sighting | None:
        if len(line.letters) < CRAWL_LETTERS:
            return line
        words = list(WORD.finditer(line.reading.text))
        letters = [(letter, number) for number, word in enumerate(words) for letter in "".join(words_of(word[0]))]
        text = "".join(letter for letter, _ in letters)
        pieces = [text[at : at + PIECE_LETTERS] for at in range(len(text) - PIECE_LETTERS + 1)]
        new = [at for at, piece in enumerate(pieces) if piece not in self._seen]
        if len(new) < LEAST_NEW_PIECES:
            return None
        self._seen.update(pieces)
        _, first_new = letters[new[0] + PIECE_LETTERS - 1]
        is_whole = first_new <= LEAD_WORDS or not new[0]
        return line if is_whole else line.saying(line.reading.text[words[first_new - LEAD_WORDS].start() :])

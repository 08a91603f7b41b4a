"""A summary as text for a brief, read back by a Markdown parser."""

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from media import clip

from storyreel.export.brief import as_text

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def texts_of(markdown):
    inlines = [token.children for token in MARKDOWN.parse(markdown) if token.type == "inline"]
    assert all(child.type == "text" for children in inlines for child in children)
    return ["".join(child.content for child in children) for children in inlines]


def test_it_has_the_words_with_their_source_and_timecodes(archive, videos, tmp_path):
    words = "Prices rose *by* 5_000 [sic](x), <b said."
    clip(videos / "news_[1].mp4", 1, (1, 3, words), seconds=6)
    archive.index([videos], screen=False)
    archive.export([("news_[1].mp4", (1, 3)), ("news_[1].mp4", (4, 6))], tmp_path / "a.md", title="# Prices")
    assert texts_of((tmp_path / "a.md").read_text(encoding="utf-8")) == [
        "# Prices",
        "1. news_[1].mp4",
        "news_[1].mp4 · 0:01.0–0:03.0 · timecode 00:00:01:00–00:00:03:00",
        archive.video("news_[1].mp4").transcript[0].text,
        "2. news_[1].mp4",
        "news_[1].mp4 · 0:04.0–0:06.0 · timecode 00:00:04:00–00:00:06:00",
        "No words.",
    ]


@given(st.text("ab1 .)(-+=:#*_`[]<>&;|~!\\/@$\n", min_size=1).filter(str.strip))
def test_any_text_stays_text(text):
    markdown = f"> {as_text(text)}"
    assert [token.type for token in MARKDOWN.parse(markdown)][1:3] == ["paragraph_open", "inline"]
    assert " ".join(texts_of(markdown)[0].split()) == " ".join(text.split())

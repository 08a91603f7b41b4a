"""Says in words why a link leads where it does, and what kind of link it is."""

from storyreel.core.records import LinkKind
from storyreel.linker.anchors import AnchorView
from storyreel.linker.rows import PICTURES, SPEECH, words_in

NAMED = 3
SUBJECT_WORDS, SURE_CONCEPTS = 40, 5


def explain(view: AnchorView, row: int, *, weak: bool) -> tuple[LinkKind, tuple[str, ...]]:
    """A link across modalities comes first, because it adds the most."""
    table, model = view.table, view.table.model
    anchor, target = table.rows[view.main], table.rows[row]
    said_here, said_there = (words_in(each["own"]).tolist() for each in (anchor, target))
    shown_here, shown_there = ([n for n in each["concepts"].tolist() if n >= 0] for each in (anchor, target))

    def only_across(shown: list[int], said: list[int], shown_too: list[int]) -> list[str]:
        return [
            model.concepts.names[n]
            for n in shown[:SURE_CONCEPTS]
            if model.concept_words[n].issubset(said) and n not in shown_too
        ]

    # Of the words that both say, those that matter to what is around them too.
    subject_here, subject_there = (each["context"]["words"][:SUBJECT_WORDS].tolist() for each in (anchor, target))
    shared = set(subject_here).intersection(said_here, said_there)
    both_say = [model.vocabulary.spellings[n] for n in subject_there if n in shared]
    both_show = [
        model.concepts.names[n]
        for n in shown_there
        if n in shown_here and n in shown_there[:SURE_CONCEPTS] + shown_here[:SURE_CONCEPTS]
    ]
    found: list[tuple[LinkKind, str, list[str]]] = [
        ("shows what is said", "shows what is said here", only_across(shown_there, said_here, shown_here)),
        ("says what is shown", "talks about what is shown here", only_across(shown_here, said_there, shown_there)),
        ("same subject", "also talks about", both_say),
        ("same subject", "also shows", both_show),
    ]
    if named := [(kind, f"{text}: {', '.join(names[:NAMED])}") for kind, text, names in found if names]:
        kinds, texts = zip(*named, strict=True)
        return kinds[0], texts
    if weak:
        return "same subject", ("only loosely related",)

    products = target["vector"] * view.vector
    if not products[PICTURES].any() and not products[SPEECH].any():  # Only the BiDNN joins the two.
        return (
            ("says what is shown", ("seems to talk about what is shown here",))
            if said_there
            else ("shows what is said", ("seems to show what is said here",))
        )
    by_picture = products[PICTURES].sum() > products[SPEECH].sum()
    return "same subject", ("shows a related scene" if by_picture else "talks about a related subject",)

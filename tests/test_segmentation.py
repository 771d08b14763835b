import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinorm.modeling.segmentation import segment

TEXT = (
    "Anamnesis\nVarón alérgico al maní. Tuvo una infección por E. coli hace aprox. tres años, tratada con antibióticos "
    "orales durante diez días y sin complicaciones posteriores.\n- Tos\n- Fiebre de 38.5 ºC"
)


def sentences(text):
    return [" ".join(part.words) for part in segment(text, 128)]


def test_sentences_end_at_headings_bullets_and_full_stops_but_not_abbreviations():
    assert [sentence.split()[:2] for sentence in sentences(TEXT)] == [
        ["Anamnesis"], ["Varón", "alérgico"], ["Tuvo", "una"], ["-", "Tos"], ["-", "Fiebre"],
    ]  # fmt: skip


@pytest.mark.parametrize(
    "retyped",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" ", "\u00a0"),
        TEXT.replace("infección", "infec\u00adción"),
        unicodedata.normalize("NFD", TEXT),
        "\n".join(textwrap.fill(line, 72) for line in TEXT.split("\n")),
    ],
)
def test_the_way_a_text_is_stored_changes_no_sentence(retyped):
    assert sentences(retyped) == sentences(TEXT)


@given(st.text(st.sampled_from("ab .\n\r\u0301é") | st.characters(), max_size=200), st.integers(4, 12))
def test_each_word_is_owned_once_and_in_order(text, max_words):
    parts = segment(text, max_words)
    owned = [tuple(part.offsets[index]) for part in parts for index in part.owned]
    assert owned == [tuple(pair) for part in segment(text, 1000) for pair in part.offsets]
    edges = [0, *(edge for pair in owned for edge in pair), len(text)]
    assert edges == sorted(edges)
    assert not any(
        map(str.isalnum, "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)))
    )
    assert all(len(part.words) <= max_words for part in parts)

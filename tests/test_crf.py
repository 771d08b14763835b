from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from clinorm.modeling.crf import CRF
from clinorm.modeling.decoding import probable_spans
from clinorm.modeling.records import Span
from clinorm.modeling.tag_schemes import PREFIXES, TagScheme


def is_valid(scheme, tags):
    flanked = [0, *tags, 0]
    return scheme.allowed[flanked[:-1], flanked[1:]].all()


@pytest.mark.parametrize("name", PREFIXES)
def test_partition_marginals_and_viterbi_match_enumeration(name):
    torch.manual_seed(0)
    scheme = TagScheme(name, ["A"])
    crf = CRF(scheme.allowed).requires_grad_(False)
    crf.weights.normal_()
    lengths, size = [4, 1, 3], len(scheme.tags)
    emissions = torch.randn(3, 4, size) * 2
    mask = torch.arange(4) < torch.tensor(lengths)[:, None]
    moves = (crf.weights - crf.weights[0, 0]).numpy()
    best = crf.viterbi(emissions, mask)
    for row, length in enumerate(lengths):
        paths = np.array([path for path in product(range(size), repeat=length) if is_valid(scheme, path)])
        scores = np.array(
            [moves[[0, *p], [*p, 0]].sum() + emissions[row].numpy()[range(length), p].sum() for p in paths]
        )
        total = np.logaddexp.reduce(scores)
        marginals = np.einsum("p,pwt->wt", np.exp(scores - total), np.eye(size)[paths])
        assert crf.log_partition(emissions, mask)[row].item() == pytest.approx(total, abs=1e-4)
        assert crf.marginals(emissions, mask)[row, :length].numpy() == pytest.approx(marginals, abs=1e-4)
        assert best[row].tolist() == [*paths[scores.argmax()], *[0] * (4 - length)]
        assert crf.path_score(emissions, best, mask)[row].item() == pytest.approx(scores.max(), abs=1e-4)


@pytest.mark.parametrize("name", PREFIXES)
def test_span_probabilities_match_enumeration(name):
    torch.manual_seed(1)
    scheme = TagScheme(name, "AB")
    crf = CRF(scheme.allowed).requires_grad_(False)
    crf.weights.normal_()
    lengths, size = [4, 1, 3], len(scheme.tags)
    emissions = torch.randn(3, 4, size) * 2
    mask = torch.arange(4) < torch.tensor(lengths)[:, None]
    expected = Counter()
    for row, length in enumerate(lengths):
        paths = torch.tensor([path for path in product(range(size), repeat=length) if is_valid(scheme, path)])
        copies = emissions[row, :length].expand(len(paths), -1, -1)
        chances = crf.path_score(copies, paths, torch.ones_like(paths, dtype=torch.bool)).softmax(0)
        for path, chance in zip(paths.numpy(), chances.tolist(), strict=True):
            spans = scheme.decode(path)
            for index, span in enumerate(spans):
                if all(span.start >= outer.end for outer in spans[:index]):
                    expected[row, *span[:3]] += chance
    found = {(row, *span[:3]): span.score for row, span in probable_spans(scheme, crf, emissions, mask)}
    assert found == pytest.approx({key: chance for key, chance in expected.items() if chance > 0.01}, abs=1e-5)


@pytest.mark.parametrize("name", PREFIXES)
def test_no_invalid_sequence_even_when_emissions_insist(name):
    torch.manual_seed(0)
    scheme = TagScheme(name, ["A", "B"])
    crf, mask = CRF(scheme.allowed, learned=False), torch.ones(50, 30, dtype=torch.bool)
    emissions = torch.randn(50, 30, len(scheme.tags)) * 40
    assert not all(is_valid(scheme, row) for row in emissions.argmax(2).tolist())
    assert all(is_valid(scheme, row) for row in crf.viterbi(emissions, mask).tolist())
    assert crf.marginals(emissions, mask).isfinite().all()


any_spans = st.lists(
    st.builds(
        lambda start, size, label: Span(start, start + size, label),
        st.integers(0, 14),
        st.integers(1, 5),
        st.sampled_from("AB"),
    )
)


@pytest.mark.parametrize("name", PREFIXES)
@given(spans=any_spans)
def test_flat_spans_round_trip(name, spans):
    flat = []
    for span in sorted(spans):
        if not flat or flat[-1].end <= span.start:
            flat.append(span)
    scheme = TagScheme(name, "AB")
    assert scheme.decode(scheme.encode(flat, 20)) == flat


@pytest.mark.parametrize("name", PREFIXES)
@given(spans=any_spans)
def test_overlapping_spans_give_valid_tags_and_invent_nothing(name, spans):
    scheme = TagScheme(name, "AB")
    tags = scheme.encode(spans, 20)
    assert is_valid(scheme, tags)
    assert set(scheme.decode(tags)) <= set(spans)


@pytest.mark.parametrize("inner", [(1, 2), (2, 4), (3, 5)])
def test_only_bioes_v_keeps_a_nested_span(inner):
    spans = [Span(1, 5, "A"), Span(*inner, "A")]
    nesting, flat = TagScheme("bioes-v", "A"), TagScheme("bioes", "A")
    assert nesting.decode(nesting.encode(spans, 6)) == spans
    assert flat.decode(flat.encode(spans, 6)) == spans[:1]

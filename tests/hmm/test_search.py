"""The search against brute force, on random graphs."""

import tracemalloc
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from edlasr.arrays import as_float32
from edlasr.hmm.bigram import Bigram
from edlasr.hmm.graph import WordGraph, list_of, one_word_of
from edlasr.hmm.search import NO_PATH, frames_needed, search
from edlasr.hmm.topology import Topology

TOPOLOGY = Topology(np.array([1, 2, 4, 7]), as_float32([0.5, 0.3, 0.6, 0.4, 0.7, 0.2, 0.5]))


def random_scores(frames, seed):
    return as_float32(3 * np.random.default_rng(seed).normal(size=(frames, 7)))


def acoustic_score(string, scores):
    """Of the best way to share the frames among the string's states and optional silences, trying every way."""
    chain = [0, *(state for word in string for state in [*TOPOLOGY.states_of(word), 0])]

    @cache
    def best(place, t):
        if place == len(chain):
            return 0.0 if t == len(scores) else -np.inf
        state, stay, options = chain[place], TOPOLOGY.stay[chain[place]], [-np.inf]
        for length in range(int(state > 0), len(scores) - t + 1):
            moves = (length - 1) * np.log(stay) + np.log(1 - stay) if state else 0
            options.append(moves + scores[t : t + length, state].sum() + best(place + 1, t + length))
        return max(options)

    return best(0, 0)


def path_score(path, scores):
    total = scores[np.arange(len(scores)), path.states].sum()
    for start, end in path.spans:
        states, lengths = np.unique(path.states[start:end], return_counts=True)
        total += (lengths - 1) @ np.log(TOPOLOGY.stay[states]) + np.log(1 - TOPOLOGY.stay[states]).sum()
    return total


def graph_weight(string, word_arcs, null_arcs, final):
    """By matrix products in the (max, +) semiring."""

    def matrix(arcs):
        result = np.full((4, 4), -np.inf)
        for source, target, weight in arcs:
            result[source, target] = max(result[source, target], weight)
        return result

    def step(weights, moves):
        return (weights[:, None] + moves).max(axis=0)

    nulls, weights = matrix([*null_arcs, *((n, n, 0) for n in range(4))]), np.array([0, *[-np.inf] * 3])
    for word in [None, *string]:
        if word is not None:
            weights = step(weights, matrix((a, b, weight) for a, b, own, weight in word_arcs if own == word))
        for _ in range(4):
            weights = step(weights, nulls)
    return max(weights[node] + weight for node, weight in final.items())


@pytest.mark.parametrize("frames", [2, 4, 9])
def test_every_string_of_a_list(frames):
    strings, scores = ((0,), (2,), (), (1, 0), (1, 1), (1, 0, 2)), random_scores(frames, frames)
    found = search(list_of(strings), TOPOLOGY, scores)
    for index, string in enumerate(strings):
        if (expected := acoustic_score(string, scores)) == -np.inf:
            assert found.scores[index] < NO_PATH
        else:
            assert found.scores[index] == pytest.approx(expected, abs=1e-4)
            assert path_score(found.path(index), scores) == pytest.approx(expected, abs=1e-4)


@settings(max_examples=60)
@given(strategies.integers(0, 10**6))
def test_any_graph_with_loops_and_null_cycles(seed):
    rng, scores = np.random.default_rng(seed), random_scores(5, seed)
    word_arcs = [(*rng.integers(4, size=2), rng.integers(3), -rng.random()) for _ in range(6)]
    null_arcs = [(0, 3, -4.0), *((*rng.integers(4, size=2), -rng.random() * rng.integers(2)) for _ in range(3))]
    parts = word_arcs, null_arcs, {3: -0.5, 1: -1.0}
    strings = [
        string for length in range(6) for string in product(range(3), repeat=length) if sum(string) + length <= 5
    ]
    truth = {string: acoustic_score(string, scores) + graph_weight(string, *parts) for string in strings}

    graph = WordGraph.build(4, *parts)
    found = search(graph, TOPOLOGY, scores, nbest=4)
    assert found.scores[0] == pytest.approx(max(truth.values()), abs=1e-4)
    assert list(found.scores) == sorted(found.scores, reverse=True)
    for index, string in enumerate(found.strings):
        assert graph.weight_of(string) == pytest.approx(graph_weight(string, *parts), abs=1e-4)
        assert found.scores[index] <= truth[string] + 1e-4
        assert found.scores[index] <= path_score(found.path(index), scores) + graph.weight_of(string) + 1e-4


def test_the_competitors_in_a_network_are_those_of_the_equal_list():
    scores, network = random_scores(8, 0), WordGraph.build(2, [(0, 1, word, 0.0) for word in range(3)], [], {1: 0.0})
    listed, found = search(one_word_of(3), TOPOLOGY, scores), search(network, TOPOLOGY, scores, nbest=3)
    assert dict(zip(found.strings, found.scores, strict=True)) == pytest.approx(
        dict(zip(listed.strings, listed.scores, strict=True)), abs=1e-4
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_second_pass_finds_the_same_competitors(seed, monkeypatch):
    graph = Bigram.of([(0, 1), (1, 1, 2), (2, 0)], 3).graph(1.0, 0.0)
    scores = random_scores(43, seed)
    one = search(graph, TOPOLOGY, scores, nbest=3)
    monkeypatch.setattr("edlasr.hmm.search.MAX_PEAKS", 0)
    two = search(graph, TOPOLOGY, scores, nbest=3)
    assert len(one.strings) > 3
    assert (one.strings, one.scores.tolist()) == (two.strings, two.scores.tolist())
    for index in range(len(one.strings)):
        assert np.array_equal(one.path(index).states, two.path(index).states)


def test_a_graph_with_more_nodes_than_sixteen_bits_can_name():
    last = 70_000
    graph = WordGraph.build(last + 1, [(0, last - 1, 2, 0.0)], [(last - 1, last, 0.0)], {last: 0.0})
    scores = random_scores(9, 0)
    found = search(graph, TOPOLOGY, scores)
    assert found.strings == [(2,)]
    assert path_score(found.path(0), scores) == pytest.approx(acoustic_score((2,), scores), abs=1e-4)


def test_a_large_search_needs_few_bytes_for_each_arc_and_frame_and_keeps_none():
    count, frames = 6000, 2000
    arcs = [(0, node, 2, 0.0) for node in range(1, count + 1)]
    graph = WordGraph.build(count + 1, arcs, [], dict.fromkeys(range(1, count + 1), 0.0))
    search(graph, TOPOLOGY, random_scores(9, 0), nbest=2)  # compiles
    tracemalloc.start()
    found = search(graph, TOPOLOGY, random_scores(frames, 0), nbest=2)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.strings == [(2,)]
    assert peak < 3 * count * frames
    assert kept < 0.1 * count * frames


def test_a_bigram_is_a_distribution_that_follows_its_counts():
    graph = Bigram.of([(0, 1), (0, 1), (0, 1, 2), (2,), ()], 3).graph(1.0, 0.0)
    strings = [string for length in range(8) for string in product(range(3), repeat=length)]
    assert 0.97 < sum(np.exp(graph.weight_of(string)) for string in strings) <= 1.0001
    # Witten-Bell by hand: the unigram is (4, 4, 3, 6) / 17 for the three words and the end.
    assert np.exp(graph.weight_of((1,))) == pytest.approx((3 * 4 / 17) / (5 + 3) * (2 + 2 * 6 / 17) / (3 + 2))
    assert Bigram.of([(0, 1)], 3).graph(1.0, 0.0).weight_of(()) < NO_PATH


def test_frames_needed():
    network = WordGraph.build(3, [(0, 1, 2, 0.0), (0, 1, 1, 0.0), (1, 2, 1, 0.0)], [], {2: 0.0})
    assert [frames_needed(graph, TOPOLOGY) for graph in (network, one_word_of(3), list_of(((2, 2), (0,))))] == [4, 3, 6]

"""A bigram of the training transcripts, as a word graph."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edlasr.arrays import Array
from edlasr.hmm.graph import START, WordGraph, Words

EDGE = -1  # the start or the end of a sentence


@dataclass(frozen=True, eq=False)
class Bigram:
    """`counts` is (pairs, 3): a word, the word after it, and how often. Either word may be EDGE."""

    counts: Array
    word_count: int

    @classmethod
    def of(cls, transcripts: Iterable[Words], word_count: int) -> Bigram:
        pairs = _pairs(transcripts)
        copies = math.gcd(*pairs.values())  # noisy copies of a corpus say nothing more about its language
        return cls(np.array([(*pair, count // copies) for pair, count in sorted(pairs.items())], np.int64), word_count)

    def extended(self, transcripts: Iterable[Words], word_count: int) -> Bigram:
        pairs = Counter({(first, second): count for first, second, count in self.counts.tolist()})
        pairs.update(_pairs(transcripts))
        return Bigram(np.array([(*pair, count) for pair, count in sorted(pairs.items())], np.int64), word_count)

    def check(self) -> None:
        """Refuse counts from a file that make no bigram."""
        counts = self.counts
        if counts.dtype != np.int64 or counts.ndim != 2 or counts.shape[1] != 3 or not len(counts):
            raise ValueError("the bigram has the wrong shape")
        if counts[:, :2].min() < EDGE or counts[:, :2].max() >= self.word_count or counts[:, 2].min() < 1:
            raise ValueError("the bigram is inconsistent")

    def graph(self, lm_weight: float, word_penalty: float) -> WordGraph:
        """Witten-Bell interpolation with the unigram, where T(v) is the number of different words seen after v:

            P(w | v) = (c(v, w) + T(v) P(w)) / (c(v) + T(v))

        Each word has one arc, between a node that enters it and a node that follows it. Pairs that were seen have a
        null arc of their own, and the others share a back-off node. The empty string is allowed only if it was seen.
        """
        size, (before, after, counts) = self.word_count + 1, self.counts.T  # EDGE indexes the last entry
        unigram = np.bincount(after % size, counts, size) + 1.0
        unigram = unigram / unigram.sum()
        kinds = np.maximum(np.bincount(before % size, minlength=size), 1)
        totals = np.bincount(before % size, counts, size) + kinds
        seen = lm_weight * np.log((counts + kinds[before] * unigram[after]) / totals[before])
        back_off = lm_weight * np.log(kinds / totals)
        unseen = lm_weight * np.log(unigram)

        words = range(self.word_count)
        follows = [*range(1, size), START]
        back_off_node = size
        enters = range(size + 1, 2 * size)
        word_arcs = [(enters[word], follows[word], word, -word_penalty) for word in words]
        null_arcs = [(follows[word], back_off_node, back_off[word]) for word in range(size)]
        null_arcs += [(back_off_node, enters[word], unseen[word]) for word in words]
        final = {follows[word]: back_off[word] + unseen[EDGE] for word in words}
        for first, second, weight in zip(before, after, seen, strict=True):
            if second == EDGE:
                final[follows[first]] = weight
            else:
                null_arcs.append((follows[first], enters[second], weight))
        return WordGraph.build(2 * size, word_arcs, null_arcs, final)


def _pairs(transcripts: Iterable[Words]) -> Counter[tuple[int, int]]:
    return Counter(pair for transcript in transcripts for pair in pairwise([EDGE, *transcript, EDGE]))

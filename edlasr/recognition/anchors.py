"""Cutting a long recording and its transcript into parts that match, at anchors.

The recording is first recognised freely. Where several words in a row agree with the transcript, both can be cut.
"""

from typing import NamedTuple

import numpy as np

from edlasr.arrays import Array, offsets
from edlasr.compiled import kernel
from edlasr.hmm.graph import Words

MIN_FRAMES, MAX_FRAMES, MAX_WORDS = 600, 6000, 200  # of a part
SURE_RUN = 3  # a cut with this many agreeing words on each side is as good as any
# The costs of the edit path. Opening a gap is dear, or the transcript would be scattered over chance matches in talk.
SUBSTITUTION, GAP_OPENING, GAP_WORD = 3, 4, 1
PAIRED, UNHEARD, UNWRITTEN = range(3)  # its steps: a word of both strings, of the transcript alone, or heard alone


class Cut(NamedTuple):
    """So many `words` of the transcript lie before this `frame`. `run` words agree on each side of it."""

    frame: int
    words: int
    run: int = 0


def cuts(transcript: Words, heard: Words, spans: Array, frames: int) -> list[Cut]:
    """From the start to the end. `spans` is (words, 2), for the words that were `heard`."""
    candidates = _candidates(transcript, heard, spans, frames)
    chosen = [candidates[0]]
    place = 0
    while place < len(candidates) - 1:
        last = candidates[place]
        best = place + 1
        for index in range(place + 1, len(candidates)):
            cut = candidates[index]
            if cut.frame - last.frame > MAX_FRAMES or cut.words - last.words > MAX_WORDS:
                break
            if cut.run >= candidates[best].run or candidates[best].frame - last.frame < MIN_FRAMES:
                best = index
            if cut.run == SURE_RUN and cut.frame - last.frame >= MIN_FRAMES and frames - cut.frame >= MIN_FRAMES:
                break
        place = best
        chosen.append(candidates[place])
    return chosen


def _candidates(transcript: Words, heard: Words, spans: Array, frames: int) -> list[Cut]:
    """A cut before each step of the edit path between the two strings, and more wherever nothing is heard for long."""
    written_words = np.array(transcript, np.int64)
    heard_words = np.array(heard, np.int64)
    steps = _edit_path(written_words, heard_words)
    written, spoken = offsets(steps != UNWRITTEN), offsets(steps != UNHEARD)
    agrees = steps == PAIRED
    agrees[agrees] = written_words[written[:-1][agrees]] == heard_words[spoken[:-1][agrees]]
    runs = np.minimum(_runs_before(agrees), _runs_before(agrees[::-1])[::-1])
    pauses = (np.append(0, spans[:, 1]) + np.append(spans[:, 0], frames)) // 2
    inner = list(map(Cut, pauses[spoken].tolist(), written.tolist(), runs.tolist(), strict=True))[1:-1]

    candidates = [Cut(0, 0)]
    for cut in [*inner, Cut(frames, len(transcript), SURE_RUN)]:
        before = candidates[-1]
        candidates += [Cut(frame, before.words) for frame in range(before.frame + MAX_FRAMES, cut.frame, MAX_FRAMES)]
        candidates.append(cut)
    return candidates


def _runs_before(agrees: Array) -> Array:
    """How many steps in a row agree before each step, and before the end; at most SURE_RUN."""
    runs = [0]
    for one in agrees.tolist():
        runs.append(min(runs[-1] + 1, SURE_RUN) if one else 0)
    return np.array(runs)


@kernel
def _edit_path(written: Array, heard: Array) -> Array:
    """The cheapest steps that pair the two strings, with affine gaps (Gotoh's algorithm).

    With C(i, j, s) the least cost of i written and j heard words whose last step is s, and B = min C over s:

        C(i, j, PAIRED)    = B(i - 1, j - 1) + SUBSTITUTION if the words differ
        C(i, j, UNHEARD)   = min(B(i - 1, j) + GAP_OPENING, C(i - 1, j, UNHEARD)) + GAP_WORD
        C(i, j, UNWRITTEN) = min(B(i, j - 1) + GAP_OPENING, C(i, j - 1, UNWRITTEN)) + GAP_WORD

    A byte for each (i, j) holds the best last step in two bits, and then for each kind of gap whether it runs on.
    """
    never = 1 << 40
    choices = np.zeros((len(written) + 1, len(heard) + 1), np.uint8)
    best, unheard = np.full(len(heard) + 1, never), np.full(len(heard) + 1, never)
    for i in range(len(written) + 1):
        diagonal, left, unwritten = never, never, never
        for j in range(len(heard) + 1):
            paired = diagonal + SUBSTITUTION * (written[i - 1] != heard[j - 1]) if i and j else never * (i + j > 0)
            runs_on = (unheard[j] < best[j] + GAP_OPENING) << UNHEARD | (unwritten < left + GAP_OPENING) << UNWRITTEN
            unheard[j] = min(best[j] + GAP_OPENING, unheard[j]) + GAP_WORD
            unwritten = min(left + GAP_OPENING, unwritten) + GAP_WORD
            left = min(paired, unheard[j], unwritten)
            choices[i, j] = runs_on << 1 | (PAIRED if left == paired else UNHEARD if left == unheard[j] else UNWRITTEN)
            diagonal = best[j]
            best[j] = left

    steps = np.empty(len(written) + len(heard), np.int64)
    i = len(written)
    j = len(heard)
    count = 0
    step = PAIRED
    in_gap = False
    while i or j:
        step = step if in_gap else choices[i, j] & 3
        in_gap = step != PAIRED and (choices[i, j] >> (step + 1)) & 1 == 1
        i -= step != UNWRITTEN
        j -= step != UNHEARD
        steps[count] = step
        count += 1
    return steps[:count][::-1].copy()

"""Closed-set decoding: the best word for each utterance."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from edlasr.adaptation.mce import Domain, Parameters
from edlasr.adaptation.model_vts import ModelVts
from edlasr.arrays import Array
from edlasr.errors import UserError, require_choice
from edlasr.hmm.verdict import Verdict
from edlasr.jobs import Workers, batched
from edlasr.recognition.clips import PIECE, Source, to_clips
from edlasr.recognition.environment import Environment
from edlasr.recognition.model import Model
from edlasr.recognition.settings import COMPENSATIONS

MOST_TOGETHER = 300  # a speaker with more utterances is adapted to in parts, so memory stays flat


@dataclass(frozen=True, eq=False)
class Decoder:
    """A model with its compensation settled."""

    model: Model
    domain: Domain
    theta: Parameters | None

    @classmethod
    def of(cls, model: Model, compensation: str | None = None, environment: Environment | None = None) -> "Decoder":
        """The environment, or else the model, chooses the compensation if none is named."""
        require_choice("compensation", compensation, (None, *COMPENSATIONS))
        if environment is not None:
            if compensation not in (None, environment.compensation):
                raise UserError(f"the environment is for {environment.compensation} compensation, not {compensation}")
            return cls(model, model.domain(environment.compensation), environment.learnt.theta)
        domain = model.domain(compensation or ("none" if model.acoustics is None else "model"))
        return cls(model, domain, domain.neutral() if compensation == "feature" else None)

    def verdict(self, spectrum: Array) -> Verdict:
        return self.domain.judge(self.model.fitted(spectrum), self.theta)

    def verdicts(self, spectra: Sequence[Array]) -> list[Verdict]:
        """For the clips of one speaker, adapting to them if the compensation can."""
        if len(spectra) > 1 and isinstance(self.domain, ModelVts):
            return self.domain.judge_speaker([self.model.fitted(one) for one in spectra], self.theta)
        return [self.verdict(one) for one in spectra]


def decode(
    decoder: Decoder, sources: Sequence[Source], adapt_to_speakers: bool, workers: Workers
) -> Iterator[tuple[int, Verdict]]:
    """Each source's place in `sources`, and its verdict; not in order."""
    groups = _groups(sources, adapt_to_speakers and isinstance(decoder.domain, ModelVts))
    pieces: list[list[Sequence[int]]] = [[]]
    for group in groups:
        if sum(map(len, pieces[-1])) >= PIECE:
            pieces.append([])
        pieces[-1].append(group)
    tasks = [partial(_decode, decoder, [[sources[i] for i in group] for group in piece]) for piece in pieces]
    for piece, verdicts in zip(pieces, workers.run(tasks, "decoding"), strict=True):
        yield from zip((i for group in piece for i in group), verdicts, strict=True)


def transcribe(
    decoder: Decoder, sources: Sequence[Source], adapt_to_speakers: bool, workers: Workers
) -> dict[str, str]:
    """The best word's token for each id."""
    verdicts = decode(decoder, sources, adapt_to_speakers, workers)
    return {sources[i].id: decoder.model.words[verdict.best] for i, verdict in verdicts}


def _groups(sources: Sequence[Source], by_speaker: bool) -> list[Sequence[int]]:
    if not by_speaker:
        return batched(range(len(sources)), 1)
    speakers: dict[str | int, list[int]] = defaultdict(list)
    for i, one in enumerate(sources):
        speakers[i if one.speaker is None else one.speaker].append(i)
    counts = {who: int(np.ceil(len(places) / MOST_TOGETHER)) for who, places in speakers.items()}
    return [places[part :: counts[who]] for who, places in speakers.items() for part in range(counts[who])]


def _decode(decoder: Decoder, groups: Sequence[Sequence[Source]]) -> list[Verdict]:
    spectra = [[clip.spectrum for clip in to_clips(decoder.model.front_end, group)] for group in groups]
    return [verdict for group in spectra for verdict in decoder.verdicts(group)]

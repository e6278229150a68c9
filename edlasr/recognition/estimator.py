"""The recogniser as a scikit-learn classifier."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from numbers import Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from edlasr.arrays import Array
from edlasr.corpus.samples import require_rate, to_float, to_mono
from edlasr.corpus.tables import to_token
from edlasr.corpus.utterance import Utterance, Waveform
from edlasr.errors import UserError, blame
from edlasr.files import PathLike
from edlasr.hmm.baum_welch import to_hmmlearn
from edlasr.jobs import Workers, one_blas_thread
from edlasr.recognition.clips import analyse
from edlasr.recognition.decoding import Decoder, decode
from edlasr.recognition.environment import Environment, adapt
from edlasr.recognition.saved import Saved
from edlasr.recognition.settings import AdaptSettings, RecognizeSettings, TrainSettings
from edlasr.recognition.stream import Stream, recognize, recognize_file
from edlasr.recognition.training import train
from edlasr.recognition.words import Word, probabilities

Audio = PathLike | ArrayLike | tuple[ArrayLike, int]


class Recognizer(ClassifierMixin, BaseEstimator):
    """Learns words from recordings of them.

    A recording is a path, a pair (samples, rate), or bare samples at `sample_rate`. Samples are integers or floats,
    (samples,) or (samples, channels). `n_jobs` counts processes as joblib does: -1 is all cores. The other parameters
    are those of `edlasr train`.
    """

    def __init__(
        self,
        preset: str = TrainSettings.preset,
        *,
        states: int | None = TrainSettings.states,
        mixtures: int | None = TrainSettings.mixtures,
        denoise: str | None = TrainSettings.denoise,
        cmn: bool = TrainSettings.cmn,
        epochs: int | None = TrainSettings.epochs,
        seed: int = TrainSettings.seed,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.preset = preset
        self.states = states
        self.mixtures = mixtures
        self.denoise = denoise
        self.cmn = cmn
        self.epochs = epochs
        self.seed = seed
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Audio], y: ArrayLike) -> Self:
        """`y` holds a word, or any other label, for each recording."""
        settings = TrainSettings(**{field.name: _plain(getattr(self, field.name)) for field in fields(TrainSettings)})
        y = _flat(y, "labels")
        labels = np.unique(y).tolist()
        spellings = {to_token(str(label)): str(label) for label in labels}
        if len(spellings) < len(labels) or "" in spellings:
            raise UserError("labels must not be empty, and must differ in more than spaces and underscores")
        with one_blas_thread():
            model = train(self._sources(X, y), spellings, settings, self._workers)
        numbers = {to_token(str(label)): label for label in labels if not isinstance(label, str)}
        return self._become(Saved(model, None, [numbers[word] for word in model.words] if numbers else None))

    def adapt(
        self,
        X: Iterable[Audio],
        y: ArrayLike,
        iterations: int = AdaptSettings.iterations,
        words: int = AdaptSettings.words,
    ) -> Self:
        """Learn the environment of these recordings by EDL, and use it from now on."""
        check_is_fitted(self)
        settings = AdaptSettings(None, iterations, words)
        with one_blas_thread():
            clips = analyse(self.model_.front_end, self._sources(X, y), self._workers)
            environment = adapt(self.model_, clips, settings, self._workers)
        return self._become(Saved(self.model_, environment, self._saved.labels))

    def predict(self, X: Iterable[Audio], speakers: ArrayLike | None = None) -> Array:
        """The best word for each recording. With `speakers`, a `best` model adapts to each of them."""
        best = self.predict_proba(X, speakers).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Iterable[Audio], speakers: ArrayLike | None = None) -> Array:
        """(recordings, words), in the order of `classes_`."""
        check_is_fitted(self)
        sources = self._sources(X, speakers=speakers)
        result = np.zeros((len(sources), len(self.classes_)))
        with one_blas_thread():
            for place, verdict in decode(self._decoder, sources, speakers is not None, self._workers):
                result[place] = probabilities(self._decoder, verdict)[self._order]
        return result

    def recognize(
        self, audio: Audio, threshold: float = RecognizeSettings.threshold, nbest: int = RecognizeSettings.nbest
    ) -> list[Word]:
        """The words in one recording of any length, which may be none."""
        check_is_fitted(self)
        settings, (source,) = RecognizeSettings(threshold, nbest), self._sources([audio])
        with one_blas_thread():
            if isinstance(source, Utterance):
                return recognize_file(self._decoder, settings, source.source)
            return list(recognize(self._decoder, [source.sound[0]], source.sound[1], settings))

    def stream(
        self, rate: int, threshold: float = RecognizeSettings.threshold, nbest: int = RecognizeSettings.nbest
    ) -> Stream:
        check_is_fitted(self)
        return Stream(self._decoder, rate, RecognizeSettings(threshold, nbest))

    def to_hmmlearn(self, word: Any) -> Any:
        """A stock `GMMHMM` of silence, the word and silence, over the frames that `features` gives."""
        check_is_fitted(self)
        if to_token(str(word)) not in self.model_.words:
            raise UserError(f"the word {word} has no model")
        return to_hmmlearn(self.model_.hmms, self.model_.words.index(to_token(str(word))))

    def features(self, audio: Audio) -> Array:
        """One recording as this model sees it, (frames, 39)."""
        check_is_fitted(self)
        (source,) = self._sources([audio])
        return self.model_.cepstra.features(self.model_.front_end.spectrum_of_sound(*source.read())[0])

    def save(self, path: PathLike) -> None:
        """A MODEL file for the command line too. It holds the environment, if one was learnt."""
        check_is_fitted(self)
        self._saved.save(path)

    @classmethod
    def load(cls, path: PathLike, environment: PathLike | None = None, **parameters: Any) -> Self:
        """`parameters` are `sample_rate` and `n_jobs`, which are not stored."""
        saved = Saved.load(path)
        if environment is not None:
            saved = Saved(saved.model, Environment.load(environment, saved.model), saved.labels)
        return cls(**asdict(saved.model.settings), **parameters)._become(saved)

    def _become(self, saved: Saved) -> Self:
        self._saved, self.model_, self.environment_ = saved, saved.model, saved.environment
        self._decoder = Decoder.of(saved.model, None, saved.environment)
        labels = np.array(saved.labels or [saved.model.spelt(word) for word in range(len(saved.model.words))])
        self._order = labels.argsort()
        self.classes_ = labels[self._order]
        return self

    @property
    def _workers(self) -> Workers:
        return Workers(effective_n_jobs(self.n_jobs))

    def _sources(
        self, X: Iterable[Audio], y: ArrayLike | None = None, speakers: ArrayLike | None = None
    ) -> Sequence[Utterance | Waveform]:
        if isinstance(X, str | os.PathLike) or _is_pair(X):
            raise UserError("X is a list of recordings; put a single one in brackets")
        items = _recordings(X)
        words, names = _column(y, "labels", len(items)), _column(speakers, "speakers", len(items))
        return [self._source(f"X[{i}]", item, words[i], names[i]) for i, item in enumerate(items)]

    def _source(self, key: str, audio: Any, word: str | None, speaker: str | None) -> Utterance | Waveform:
        if isinstance(audio, str | os.PathLike):
            return Utterance(key, os.fspath(audio), word, speaker)
        samples, rate = audio if _is_pair(audio) else (audio, self.sample_rate)
        with blame(key):
            if rate is None:
                raise UserError("bare samples need a rate: set sample_rate, or pass (samples, rate)")
            return Waveform(key, (to_mono(to_float(samples)), require_rate(rate)), word, speaker)


def _plain(value: Any) -> Any:
    """Parameter searches pass numpy scalars, which JSON cannot store."""
    return value.item() if isinstance(value, np.generic) else value


def _is_pair(audio: Any) -> bool:
    """Whether this is (samples, rate)."""
    return isinstance(audio, tuple | list) and len(audio) == 2 and isinstance(audio[1], Real)


def _recordings(X: Any) -> list[Any]:
    """The rows of X. A table with one column, as a DataFrame or an array, holds a recording in each cell."""
    if hasattr(X, "columns"):
        X = X.to_numpy()
    if isinstance(X, list) and X and all(isinstance(row, list) and len(row) == 1 for row in X):
        return [row[0] for row in X]
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUS":
        if X.shape[1] != 1:
            raise UserError(f"X has {X.shape[1]} columns, and must have one: the recordings")
        X = X[:, 0]
    return list(X)


def _flat(values: ArrayLike, name: str) -> Array:
    """A column vector is accepted with a warning, as everywhere in scikit-learn."""
    if np.ndim(values) == 0 or np.shape(values)[1:] not in ((), (1,)):
        raise UserError(f"the {name} must be one for each recording, but have the shape {np.shape(values)}")
    return np.asarray(values) if np.ndim(values) == 1 else column_or_1d(values, warn=True)


def _column(values: ArrayLike | None, name: str, count: int) -> Sequence[str | None]:
    if values is None:
        return [None] * count
    flat = _flat(values, name)
    if len(flat) != count:
        raise UserError(f"there are {count} recordings, but {len(flat)} {name}")
    return [to_token(str(value)) for value in flat.tolist()]

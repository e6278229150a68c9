"""The recogniser as a scikit-learn classifier."""

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from kaldialign import edit_distance
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from edlasr.acoustic.options import NetworkOptions
from edlasr.arrays import Array
from edlasr.compensation.options import VtsOptions
from edlasr.corpus.finding import named_recordings
from edlasr.corpus.utterance import Utterance
from edlasr.edl.adaptation import adapt
from edlasr.edl.environment import Environment, decoder_in
from edlasr.edl.saved import Saved
from edlasr.edl.settings import AdaptSettings
from edlasr.errors import UserError, require_choice
from edlasr.estimator.inputs import Audio, plain, sources_of, token_of, transcripts_of
from edlasr.estimator.training import train
from edlasr.features.frontend import BANDS
from edlasr.files import PathLike
from edlasr.hmm.graph import one_word_of
from edlasr.listening.results import Command, Decision, Word
from edlasr.listening.settings import RecognizeSettings
from edlasr.listening.stream import Stream, recognize, recognize_file
from edlasr.recognition.alignment import align
from edlasr.recognition.clips import analyse
from edlasr.recognition.confidence import string_posteriors
from edlasr.recognition.decoding import Decoder, decode
from edlasr.recognition.enrolment import enroll
from edlasr.training.baum_welch import to_hmmlearn
from edlasr.training.settings import TrainSettings
from edlasr.workers import Workers, one_blas_thread

OPTION_GROUPS = {"vts": VtsOptions, "network": NetworkOptions}
DECODING_WEIGHTS = ("lm_weight", "word_penalty")
SET_AFTER_TRAINING = (*DECODING_WEIGHTS, "sample_rate", "n_jobs")


class Recognizer(ClassifierMixin, BaseEstimator):
    """Learns words, and strings of them, from recordings.

    A recording is a path, a pair (samples, rate), or bare samples at `sample_rate`. Samples are integers or floats,
    (samples,) or (samples, channels). A `grammar` is the path of a JSGF file, or its text.

    To cross-validate on strings of words, give scikit-learn a splitter, such as `cv=KFold(2)`. With a bare `cv=2` it
    tries to stratify them, and refuses them as a "legacy multi-label data representation".

    Parameters
    ----------
    preset : {"best", "paper", "hybrid", "pretrained"}
        `best` is fitted to each recording's noise by model-domain VTS. `paper` is the EDL paper's plain GMM-HMM.
        `hybrid` adds a small network to `best`, and needs PyTorch to train. `pretrained` adds a frozen Whisper
        encoder instead, and suits few takes or synthetic ones.
    states, mixtures : int, optional
        States per word, and Gaussians per state. By default both follow from each word's takes.
    denoise : {"mpe-1-g", "mpe-2-g"}, optional
        A denoiser that all audio passes through.
    cover : bool, optional
        Whether a faint, fixed noise is added to all audio. By default it is only after a denoiser.
    cmn : bool
        Cepstral mean normalisation, for `paper`.
    baum_welch : int, optional
        Passes of Baum-Welch, through hmmlearn, that end maximum-likelihood training.
    epochs : int, optional
        Of the GMMs' discriminative training, which `paper` lacks.
    augment : bool
        Whether training varies the takes.
    lm_weight, word_penalty : float
        The scale of a bigram's or grammar's log probabilities, and a further cost for each word. A change to
        either also applies to a model that is fitted already.
    vts : VtsOptions, optional
        How `best` estimates the noise and prunes its search. `set_params` takes its fields as `vts__phase`, and so on.
    network : NetworkOptions, optional
        The size, training and weight of `hybrid`'s network. Its fields are likewise `network__width`, and so on.
    encoder : str, optional
        For `pretrained`: a size of Whisper, a repository on the Hugging Face Hub, or a folder. By default `tiny`.
    seed : int
        Of every random choice in training.
    sample_rate : int, optional
        Of recordings that are bare samples.
    n_jobs : int, optional
        Processes, counted as joblib does: -1 is all cores. They are a network's threads too, and only for a network
        does their number change the result.

    Attributes
    ----------
    classes_ : ndarray of shape (words,)
        The labels, sorted.
    model_ : Model
        The front end, the acoustic model and any bigram.
    environment_ : Environment or None
        What `adapt` learnt.
    theta_ : dict of ndarray
        The environment's parameters that decoding uses, by name. It is empty if there are none.

    References
    ----------
    docs/method.md gives the equations, and docs/references.md their sources.
    """

    def __init__(
        self,
        preset: str = TrainSettings.preset,
        *,
        states: int | None = TrainSettings.states,
        mixtures: int | None = TrainSettings.mixtures,
        denoise: str | None = TrainSettings.denoise,
        cover: bool | None = TrainSettings.cover,
        cmn: bool = TrainSettings.cmn,
        baum_welch: int | None = TrainSettings.baum_welch,
        epochs: int | None = TrainSettings.epochs,
        augment: bool = TrainSettings.augment,
        lm_weight: float = TrainSettings.lm_weight,
        word_penalty: float = TrainSettings.word_penalty,
        vts: VtsOptions | None = None,
        network: NetworkOptions | None = None,
        encoder: str | None = TrainSettings.encoder,
        seed: int = TrainSettings.seed,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.preset = preset
        self.states = states
        self.mixtures = mixtures
        self.denoise = denoise
        self.cover = cover
        self.cmn = cmn
        self.baum_welch = baum_welch
        self.epochs = epochs
        self.augment = augment
        self.lm_weight = lm_weight
        self.word_penalty = word_penalty
        self.vts = vts
        self.network = network
        self.encoder = encoder
        self.seed = seed
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, the parameters include the fields of any `vts` and `network` that are set."""
        parameters: dict[str, Any] = super().get_params(deep)
        for group, kind in OPTION_GROUPS.items():
            if deep and isinstance(parameters[group], kind):
                parameters |= {f"{group}__{name}": value for name, value in asdict(parameters[group]).items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """A name such as `vts__phase` sets one field, in a copy of those options or of their defaults."""
        for group, kind in OPTION_GROUPS.items():
            changes = {}
            for key in [key for key in parameters if key.startswith(f"{group}__")]:
                name = key.removeprefix(f"{group}__")
                require_choice(f"an option of {group}", name, [field.name for field in fields(kind)])
                changes[name] = plain(parameters.pop(key))
            if changes:
                options = parameters.get(group, getattr(self, group)) or kind()
                parameters[group] = replace(options, **changes)
        super().set_params(**parameters)
        return self

    def fit(
        self,
        X: Iterable[Audio],
        y: Any,
        background: Iterable[PathLike] = (),
        noise_dir: PathLike | None = None,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """`y` holds a word, or any other label, for each recording; or a list of them, for connected words.

        `background` is audio files, or folders of them, of talk and sounds that `recognize` must not take for words.
        `noise_dir` holds recordings of noise, which training adds to the takes. A network saves its progress in the
        file `checkpoint`, and the same call resumes from there.
        """
        given = {field.name: plain(getattr(self, field.name)) for field in fields(TrainSettings)}
        given |= {group: given[group] or kind() for group, kind in OPTION_GROUPS.items()}
        settings = TrainSettings(**given)
        transcripts = transcripts_of(y)
        labels = _by_token(label for transcript in transcripts for label in transcript)
        sources = sources_of(X, self.sample_rate, transcripts)
        others = named_recordings([background] if isinstance(background, str | os.PathLike) else background)
        noises = named_recordings([noise_dir] if noise_dir else [])
        progress = Path(checkpoint) if checkpoint else None
        with one_blas_thread():
            model = train(sources, _spellings(labels), settings, self._workers, others, noises, progress)
        return self._become(_labelled(Saved(model), labels))

    def enroll(self, X: Iterable[Audio], y: Any) -> Self:
        """Add the words that the model lacks, and adapt it to the voice in the takes of the words that it has."""
        self._apply_weights()
        transcripts = transcripts_of(y)
        known = dict(zip(self.model_.words, self._labels.tolist(), strict=True))
        labels = _by_token(label for transcript in transcripts for label in transcript) | known
        with one_blas_thread():
            model = enroll(self.model_, sources_of(X, self.sample_rate, transcripts), _spellings(labels), self._workers)
        return self._become(_labelled(self._saved.enrolled(model), labels))

    def adapt(
        self,
        X: Iterable[Audio],
        y: Any,
        iterations: int = AdaptSettings.iterations,
        words: int | None = AdaptSettings.words,
        *,
        speakers: ArrayLike | None = None,
        **options: Any,
    ) -> Self:
        """Learn the environment of these recordings by EDL, and use it from now on.

        `speakers` names who said each, so that cross-validation can hold out whole speakers. `options` are the
        others of `edlasr adapt`, such as `published`, `omit` and `slope`.
        """
        self._apply_weights()
        settings = AdaptSettings(iterations=iterations, words=words, **options)
        sources = sources_of(X, self.sample_rate, transcripts_of(y), speakers)
        with one_blas_thread():
            clips = analyse(self.model_.front_end, sources, self._workers)
            environment = adapt(self.model_, clips, settings, self._workers)
        return self._become(replace(self._saved, environment=environment))

    def predict(self, X: Iterable[Audio], speakers: ArrayLike | None = None, grammar: PathLike | None = None) -> Array:
        """The best word for each recording; or a list of words, with a `grammar` or a model of connected words.

        With `speakers`, a `best` model adapts to each of them.
        """
        decoder = self._decoder_for(grammar)
        sources = sources_of(X, self.sample_rate, speakers=speakers)
        predictions = np.empty(len(sources), self._labels.dtype if decoder.graph.is_one_word else object)
        with one_blas_thread():
            for place, result in decode(decoder, sources, speakers is not None, self._workers):
                labels = self._labels[list(result.words)].tolist()
                predictions[place] = labels[0] if decoder.graph.is_one_word else labels
        return predictions

    def predict_proba(self, X: Iterable[Audio], speakers: ArrayLike | None = None) -> Array:
        """(recordings, words), in the order of `classes_`, given that each recording is one word."""
        decoder = replace(self._decoder_for(None), graph=one_word_of(len(self.classes_)))
        sources = sources_of(X, self.sample_rate, speakers=speakers)
        probabilities = np.zeros((len(sources), len(self.classes_)))
        with one_blas_thread():
            for place, result in decode(decoder, sources, speakers is not None, self._workers):
                probabilities[place] = string_posteriors(decoder.acoustic, result)
        return probabilities[:, self._labels.argsort()]

    def score(self, X: Iterable[Audio], y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Word accuracy: one minus the word error rate."""
        said, heard = transcripts_of(y), transcripts_of(self.predict(X))
        if len(said) != len(heard):
            raise UserError(f"there are {len(heard)} recordings, but {len(said)} labels")
        pairs = [[list(map(token_of, one)) for one in pair] for pair in zip(said, heard, strict=True)]
        errors = [edit_distance(truth, found)["total"] if truth else len(found) for truth, found in pairs]
        weights = np.ones(len(said)) if sample_weight is None else np.asarray(sample_weight)
        return float(1 - weights @ errors / (weights @ [len(one) for one in said]))

    def align(self, audio: Audio, words: Iterable[Any]) -> list[tuple[Any, float, float]]:
        """Each of the words that were said in one recording, with its start and end in seconds.

        Speech that the words lack, and words that were probably not said, are logged as warnings.
        """
        words = _listed(words)
        with one_blas_thread():
            (found,) = align(self._decoder_for(None), sources_of([audio], self.sample_rate, [words]), self._workers)
        return [(word, start, end) for word, (start, end) in zip(words, found.times.round(2).tolist(), strict=True)]

    def recognize(
        self,
        audio: Audio,
        threshold: float = RecognizeSettings.threshold,
        nbest: int = RecognizeSettings.nbest,
        grammar: PathLike | None = None,
    ) -> list[Word]:
        """The words in one recording of any length, which may be none."""
        return self._listen(audio, grammar, RecognizeSettings(threshold, nbest), Decision.given_words)

    def commands(
        self,
        audio: Audio,
        grammar: PathLike | None = None,
        wake: str | None = None,
        threshold: float = RecognizeSettings.threshold,
    ) -> list[Command]:
        """The grammar's whole sentences in one recording, with their rules and slots.

        A `wake` word is given as a command of the rule "wake", and each other command needs one before it.
        """
        return self._listen(audio, grammar, RecognizeSettings(threshold, wake=wake), Decision.given_commands)

    def explain(
        self,
        audio: Audio,
        grammar: PathLike | None = None,
        wake: str | None = None,
        threshold: float = RecognizeSettings.threshold,
    ) -> list[str]:
        """A line for each thing that `commands` hears, which says why if it is dropped."""
        return self._listen(audio, grammar, RecognizeSettings(threshold, wake=wake), Decision.explanation)

    def stream(
        self,
        rate: int,
        threshold: float = RecognizeSettings.threshold,
        nbest: int = RecognizeSettings.nbest,
        grammar: PathLike | None = None,
    ) -> Stream[Word]:
        """For live audio: `feed` it pieces of any size, and `finish` it."""
        return Stream(self._decoder_for(grammar), rate, RecognizeSettings(threshold, nbest), Decision.given_words)

    def command_stream(
        self,
        rate: int,
        grammar: PathLike | None = None,
        wake: str | None = None,
        threshold: float = RecognizeSettings.threshold,
    ) -> Stream[Command]:
        """As `stream`, but it gives what `commands` does."""
        return Stream(
            self._decoder_for(grammar), rate, RecognizeSettings(threshold, wake=wake), Decision.given_commands
        )

    def to_hmmlearn(self, word: Any) -> Any:
        """A stock `GMMHMM` of silence, the word and silence, over the frames that `features` gives."""
        check_is_fitted(self)
        self._require_word(word)
        return to_hmmlearn(self.model_.acoustic.word_models, self.model_.numbers[token_of(word)])

    def spectrum(self, audio: Audio, compensated: bool = True) -> Array:
        """The log-mel energies of one recording, (frames, bands), by default as the decoder compensates them."""
        spectrum = self._spectrum(audio)
        return (self._decoder.acoustic.compensated_spectrum(spectrum) if compensated else spectrum)[:, :BANDS]

    def features(self, audio: Audio, compensated: bool = True) -> Array:
        """The MFCCs that this model scores, (frames, 39), likewise."""
        spectrum = self._spectrum(audio)
        acoustic = self._decoder.acoustic
        return acoustic.features(spectrum) if compensated else acoustic.cepstra.features(spectrum)

    def align_states(self, audio: Audio, words: Iterable[Any]) -> tuple[Array, Array]:
        """For each frame of `features`: its place in `words`, and its state within that word; -1 in silence."""
        spectrum = self._spectrum(audio)
        tokens = list(map(token_of, _listed(words)))
        for token in tokens:
            self._require_word(token)
        with one_blas_thread():
            return self._decoder.force(spectrum, self.model_.numbered(tokens))

    @property
    def theta_(self) -> dict[str, Array]:
        check_is_fitted(self)
        return (self.environment_ and self.environment_.learnt.theta) or {}

    def save(self, path: PathLike) -> None:
        """A MODEL file for the command line too. It holds the environment, if one was learnt."""
        self._apply_weights()
        self._saved.save(path)

    @classmethod
    def load(cls, path: PathLike, environment: PathLike | None = None, **parameters: Any) -> Self:
        """`parameters` are `sample_rate` and `n_jobs`, which are not stored, and `lm_weight` and `word_penalty`."""
        for name in parameters:
            if name not in SET_AFTER_TRAINING:
                raise UserError(f"load takes only {', '.join(SET_AFTER_TRAINING)}; to change {name}, fit a new model")
        saved = Saved.load(path)
        if environment is not None:
            saved = replace(saved, environment=Environment.load(environment, saved.model))
        return cls(**vars(saved.model.settings) | parameters)._become(saved)._apply_weights()

    def _require_word(self, word: Any) -> None:
        if token_of(word) not in self.model_.numbers:
            raise UserError(f"the word {word} has no model")

    def _spectrum(self, audio: Audio) -> Array:
        check_is_fitted(self)
        (source,) = sources_of([audio], self.sample_rate)
        return self.model_.front_end.spectrum_of_sound(*source.read())[0]

    def _become(self, saved: Saved) -> Self:
        self._saved = saved
        self.model_ = saved.model
        self.environment_ = saved.environment
        self._decoder = decoder_in(saved.model, saved.environment)
        self._labels = np.array(saved.labels or [saved.model.spelt(word) for word in range(len(saved.model.words))])
        self.classes_ = np.sort(self._labels)
        return self

    def _apply_weights(self) -> Self:
        """Bring the fitted model up to date with any change to `lm_weight` or `word_penalty`."""
        check_is_fitted(self)
        weights = {name: plain(getattr(self, name)) for name in DECODING_WEIGHTS}
        settings = replace(self.model_.settings, **weights)
        if settings == self.model_.settings:
            return self
        return self._become(replace(self._saved, model=replace(self.model_, settings=settings)))

    def _listen[T](
        self, audio: Audio, grammar: PathLike | None, settings: RecognizeSettings, view: Callable[[Decision], list[T]]
    ) -> list[T]:
        decoder = self._decoder_for(grammar)
        (source,) = sources_of([audio], self.sample_rate)
        with one_blas_thread():
            if isinstance(source, Utterance):
                return recognize_file(decoder, settings, source.source, view)
            return list(recognize(decoder, [source.sound[0]], source.sound[1], settings, view))

    def _decoder_for(self, grammar: PathLike | None) -> Decoder:
        self._apply_weights()
        if grammar is None:
            return self._decoder
        is_text = isinstance(grammar, str) and "=" in grammar and not os.path.exists(grammar)  # noqa: PTH110
        return self._decoder.with_grammar(str(grammar)) if is_text else self._decoder.with_grammar_file(grammar)

    @property
    def _workers(self) -> Workers:
        return Workers(effective_n_jobs(self.n_jobs))


def _listed(words: Iterable[Any]) -> tuple[Any, ...]:
    if isinstance(words, str):
        raise UserError("words is a list; put a single one in brackets")
    return tuple(words)


def _by_token(labels: Iterable[Any]) -> dict[str, Any]:
    distinct = set(labels)
    by_token = {token_of(label): label for label in distinct}
    if len(by_token) < len(distinct) or "" in by_token:
        raise UserError("labels must not be empty, and must differ in more than spaces and underscores")
    return by_token


def _spellings(labels: dict[str, Any]) -> dict[str, str]:
    return {token: str(label) for token, label in labels.items()}


def _labelled(saved: Saved, labels: dict[str, Any]) -> Saved:
    """Labels that are not text are stored beside the words."""
    are_text = any(isinstance(label, str) for label in labels.values())
    return replace(saved, labels=None if are_text else [labels[word] for word in saved.model.words])

"""Deciding what to give: the threshold, the wake word, and the reason for all that is dropped."""

import math
from collections.abc import Iterator

from edlasr.corpus.tables import to_token
from edlasr.errors import UserError
from edlasr.listening.endpoints import Stretch
from edlasr.listening.hearing import Hearer, Hypothesis
from edlasr.listening.phrases import joined_phrase
from edlasr.listening.results import Command, Decision, Word
from edlasr.listening.sentences import SUPPORT, Sentence, Sentences
from edlasr.listening.settings import AWAKE_SECONDS, WAKE_RULE, RecognizeSettings
from edlasr.listening.speaker import NearestVoice
from edlasr.listening.verification import Verifier
from edlasr.recognition.decoding import Decoder
from edlasr.recognition.model import Model

USERS_LOG_ODDS = -1.0
MAX_FLUENT_SECONDS = 10.0
WORD_RULE = "word"  # with no grammar, each word is a command of its own


def wake_word_of(model: Model, settings: RecognizeSettings) -> int | None:
    if settings.wake is None:
        return None
    if (token := to_token(str(settings.wake))) not in model.numbers:
        raise UserError(f"the model has no word {token}, so that cannot be the wake word")
    return model.numbers[token]


class Listener:
    """Takes the stretches of one recording in order."""

    def __init__(self, decoder: Decoder, settings: RecognizeSettings) -> None:
        self.model = decoder.model
        self.grammar = decoder.grammar
        self.settings = settings
        self.wake = wake_word_of(self.model, settings)
        self.hearer = Hearer(decoder, Verifier.for_preset(self.model.settings.preset), self.wake, settings.nbest)
        costs = self.model.word_cost, self.model.settings.lm_weight
        self.sentences = Sentences(decoder.graph, *costs) if self.grammar else None
        self._wake_is_in_grammar = self.grammar is not None and self.wake in decoder.graph.arcs[:, 2]
        self._has_phrases = any("_" in word for word in self.model.words)
        self._awake_until = math.inf if self.wake is None else -math.inf
        self._voice = NearestVoice(self.model.front_end.rate)
        self._decided_until = 0.0
        self._stretch: Stretch | None = None  # the last that was searched
        self._latest: tuple[Hypothesis, Stretch] | None = None

    def hear(self, stretch: Stretch) -> list[Hypothesis]:
        """The stretch's hypotheses. One that completes a phrase stands for its first part too."""
        self._stretch = stretch = self._with_its_beginning(stretch)
        found: list[Hypothesis] = []
        for hypothesis in self.hearer.hear(stretch):
            hypothesis = self._voice.weighed(hypothesis, stretch)
            if (hypothesis.start + hypothesis.end) / 2 < self._decided_until:
                continue
            latest = self._latest
            self._latest = (hypothesis, stretch)
            phrase = joined_phrase(self.hearer, latest, self._latest) if latest and self._has_phrases else None
            if latest is None or phrase is None:
                found.append(hypothesis)
                continue
            first_part = latest[0]
            self._latest = None
            if found:
                found[-1] = phrase
            elif self.sentences and self.sentences.withdraw(first_part.start):
                found.append(phrase)
            elif first_part.word != phrase.word or first_part.confidence < RecognizeSettings.threshold:
                found.append(phrase)  # its first part was not given as the whole
        return found

    def _with_its_beginning(self, stretch: Stretch) -> Stretch:
        """In fluent speech, faint words look like a pause. A sentence that was cut there is searched again, whole."""
        if not (self.sentences and self.sentences.has_begun and self._stretch and self.model.bigram):
            return stretch
        rate = self.model.front_end.rate
        whole = self._stretch.followed_by(stretch, rate)
        if whole is None or len(whole.samples) > MAX_FLUENT_SECONDS * rate:
            return stretch
        self.sentences.withdraw(whole.start)
        self._latest = None
        return whole

    def is_the_users(self, hypothesis: Hypothesis) -> bool:
        """Whether it is likelier the user's voice than the backdrop. In a sentence, a word needs less evidence."""
        return hypothesis.log_odds + hypothesis.voice_gain > USERS_LOG_ODDS - (SUPPORT if self.sentences else 0)

    def take(self, hypotheses: list[Hypothesis]) -> Iterator[Decision]:
        """The decisions that the hypotheses of one stretch allow at once."""
        if hypotheses:
            yield from self.wait(hypotheses[0].start)
        for one in hypotheses:
            is_awake = one.start < self._awake_until or (self.sentences is not None and not self.sentences.is_idle)
            if one.word == self.wake and not (is_awake and self._wake_is_in_grammar):
                yield (decision := self._decision(Sentence.of_one(one), WAKE_RULE, {}))
                if not decision.objection:
                    self._awake_until = one.end + AWAKE_SECONDS
                    if self.sentences:
                        self.sentences.clear()
            elif self.sentences and is_awake:
                self.sentences.add(one)
            else:
                yield self._command(Sentence.of_one(one))

    def wait(self, now: float) -> Iterator[Decision]:
        """The decisions that are due, if nothing more was said up to this time."""
        yield from map(self._command, self.sentences.ended(now) if self.sentences else ())

    def _command(self, sentence: Sentence) -> Decision:
        if sentence.hypotheses[0].start >= self._awake_until:
            return self._decision(sentence, WORD_RULE, {}, "no wake word came before it")
        if not sentence.is_whole:
            return self._decision(sentence, WORD_RULE, {}, "it is no sentence of the grammar")
        spelt = list(map(self.model.spelt, sentence.words))
        rule, slots = self.grammar.meaning(sentence.words, spelt) if self.grammar else (WORD_RULE, {})
        decision = self._decision(sentence, rule, slots)
        if self.wake is not None and not decision.objection:
            self._awake_until = -math.inf
        return decision

    def _decision(self, sentence: Sentence, rule: str, slots: dict[str, str], objection: str | None = None) -> Decision:
        confidence = sentence.confidence
        pairs = zip(sentence.hypotheses, sentence.words, strict=True)
        words = tuple(self._word(hypothesis, word, confidence) for hypothesis, word in pairs)
        command = Command(rule, " ".join(one.word for one in words), slots, words[0].start, words[-1].end, confidence)
        # The default counts here, so that the user's threshold only filters, and changes no later decision.
        if objection is None and confidence >= RecognizeSettings.threshold:
            self._decided_until = sentence.hypotheses[-1].end
        if objection is None and confidence < self.settings.threshold:
            objection = self._main_doubt(sentence)
        return Decision(command, words, objection)

    def _word(self, hypothesis: Hypothesis, word: int, confidence: float) -> Word:
        """The competitors keep their ratios to the word, as far as the probabilities still sum to 1 at most."""
        own = hypothesis.posteriors[word]
        scale = min(confidence / max(own, 1e-300), (1 - confidence) / max(1 - own, 1e-12))
        rivals = [(self.model.spelt(one), scale * share) for one, share in hypothesis.posteriors.items() if one != word]
        nbest = ((self.model.spelt(word), confidence), *rivals[: self.settings.nbest - 1])
        return Word(nbest[0][0], round(hypothesis.start, 2), round(hypothesis.end, 2), confidence, nbest)

    def _main_doubt(self, sentence: Sentence) -> str:
        are_words, are_these, none_passed = factors = sentence.factors()
        if min(factors) == none_passed < are_words:
            passed = max(sentence.passed, key=lambda one: one.log_odds)
            return f'"{self.model.spelt(passed.word)}" was said too, and has no place in it'
        if are_these < are_words:
            hypothesis, word = min(
                zip(sentence.hypotheses, sentence.words, strict=True), key=lambda pair: pair[0].posteriors[pair[1]]
            )
            rival = next(one for one in hypothesis.posteriors if one != word)
            return f'"{self.model.spelt(word)}" may have been "{self.model.spelt(rival)}"'
        return "it sounds like other speech or noise"

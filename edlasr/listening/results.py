"""What listening gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Word:
    """A word that was heard.

    Attributes
    ----------
    word
        As it was spelt in training.
    start, end
        In seconds.
    confidence
        The probability that this word was said. With a grammar, it is that of the whole sentence.
    nbest
        (word, probability) for this word and then its closest competitors. What is left of 1 is for no word at all.
    """

    word: str
    start: float
    end: float
    confidence: float
    nbest: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Command:
    """A whole sentence of a grammar.

    Attributes
    ----------
    rule
        The public rule that it matches. It is "wake" for the wake word, and "word" where there is no grammar.
    text
        Its words, as they were spelt in training.
    slots
        The value of each tag that it passes.
    start, end
        In seconds.
    confidence
        The probability that this sentence was said.
    """

    rule: str
    text: str
    slots: dict[str, str]
    start: float
    end: float
    confidence: float


@dataclass(frozen=True)
class Decision:
    """Something that was heard, as a `command` and as `words`. Unless it is given, `objection` says why not."""

    command: Command
    words: tuple[Word, ...]
    objection: str | None

    def given_words(self) -> list[Word]:
        return [] if self.objection else list(self.words)

    def given_commands(self) -> list[Command]:
        return [] if self.objection else [self.command]

    def explanation(self) -> list[str]:
        heard = self.command
        verdict = f"dropped: {self.objection}" if self.objection else "given"
        return [f'{heard.start:.2f} to {heard.end:.2f} s: "{heard.text}", confidence {heard.confidence:.2f}, {verdict}']

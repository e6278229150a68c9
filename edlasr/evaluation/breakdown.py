"""Where the errors of a score lie: by word, by speaker and by confused pair, each worst first."""

from collections import Counter
from collections.abc import Mapping

from edlasr.corpus.tables import read_table, refuse, to_token
from edlasr.evaluation.tables import Table, word_label
from edlasr.evaluation.wer import Score
from edlasr.files import PathLike


def by_word(result: Score, references: Mapping[str, str]) -> Table:
    said = Counter(to_token(word) for text in references.values() for word in text.split())
    errors = Counter[str]()
    for (word, _), count in result.confusions.items():
        errors[word] += count
    return _rates("word", errors, said, "Substitutions and deletions of each word that was said.")


def by_speaker(result: Score, utt2spk: PathLike) -> Table:
    speakers = read_table(utt2spk)
    errors = Counter[str]()
    words = Counter[str]()
    refuse([f"{utt2spk}: {key} is missing" for key in result.by_utterance if key not in speakers])
    for key, (own_errors, own_words) in result.by_utterance.items():
        errors[speakers[key]] += own_errors
        words[speakers[key]] += own_words
    return _rates("speaker", errors, words, "Insertions count too.")


def by_pair(result: Score) -> Table:
    rows = [[*map(word_label, pair), str(count)] for pair, count in result.confusions.most_common()]
    return Table("Errors by pair", "The commonest first.", ["said", "heard", "errors"], rows, labels=2)


def _rates(kind: str, errors: Counter[str], words: Counter[str], note: str) -> Table:
    rates = {name: 100 * errors[name] / max(count, 1) for name, count in sorted(words.items())}
    rows = [
        [name, str(errors[name]), str(words[name]), f"{rates[name]:.1f}"]
        for name in sorted(rates, key=lambda name: -rates[name])
    ]
    return Table(f"Errors by {kind}", note, [kind, "errors", "words", "%"], rows)

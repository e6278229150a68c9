"""What synthetic voices should say, so that a model learns a typed grammar."""

from collections import Counter
from itertools import batched

from edlasr.corpus.noise import seeded
from edlasr.corpus.synth import Script
from edlasr.corpus.tables import to_token
from edlasr.hmm.jsgf import compile_grammar, words_of
from edlasr.hmm.sampling import covering_strings, sayable_words

SENTENCES_PER_VOICE, MIN_TAKES = 7, 12  # by default at least this many sentences, and takes of each word
MAX_SENTENCES = 10_000
# In sentences alone a word may always have the same neighbours, and a model learns those in its place. So each voice
# also says some of the words in a random order. On spoken coffee orders (dev), that more than halved the errors.
SHUFFLED_WORDS, WORDS_PER_STRING = 42, 7


def grammar_script(grammar: str, voices: int, strings: int | None, seed: int) -> Script:
    """Sentences of the JSGF text, dealt out among the voices: `strings` for each, or enough to cover every word.

    Unless the sentences are lone words, each voice also says strings of shuffled words.
    """
    spellings = {to_token(word): word for word in words_of(grammar)}
    graph = compile_grammar(grammar, list(spellings), 0, 0).graph
    words = list(spellings.values())
    rng = seeded(seed, "sentences")
    least = voices * (strings or SENTENCES_PER_VOICE)
    takes = Counter(dict.fromkeys(sayable_words(graph), 0))
    sentences = []
    for string in covering_strings(graph, rng):
        sentences.append([words[word] for word in string])
        takes.update(string)
        is_covered = strings or len(sentences) >= MAX_SENTENCES or min(takes.values()) >= MIN_TAKES
        if len(sentences) >= least and is_covered:
            break
    order = rng.permutation(len(sentences))
    script = [[sentences[place] for place in order[voice::voices]] for voice in range(voices)]
    if any(len(sentence) > 1 for sentence in sentences):
        for own in script:
            shuffled = [words[word] for word in rng.permutation(sorted(takes))[:SHUFFLED_WORDS]]
            own += map(list, batched(shuffled, WORDS_PER_STRING, strict=False))
    return script

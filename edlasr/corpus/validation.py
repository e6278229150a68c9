"""Every problem in a data directory, found in one go and left unrepaired."""

from collections.abc import Sequence
from pathlib import Path

from edlasr.corpus.datadir import has_transcripts, survey_datadir
from edlasr.corpus.tables import look_alikes, survey_table
from edlasr.corpus.utterance import Utterance, all_words
from edlasr.errors import UserError
from edlasr.files import PathLike
from edlasr.workers import Workers, batched

CHUNK_SIZE = 200


def validate(folder: PathLike, allow_pipes: bool, workers: Workers) -> tuple[list[Utterance], list[str]]:
    """The utterances, and the problems. Only wav.scp has to be there."""
    utterances, problems = survey_datadir(folder, has_transcripts(folder), allow_pipes)
    alike = look_alikes("words", all_words(utterances))
    alike += look_alikes("speakers", (one.speaker for one in utterances if one.speaker))
    problems += [f"{folder}: {problem}" for problem in alike]
    spk2utt = Path(folder, "spk2utt")
    if spk2utt.exists():
        listed = {key: speaker for speaker, keys in survey_table(spk2utt, problems).items() for key in keys.split()}
        wrong = [one for one in utterances if one.speaker and listed.get(one.id) != one.speaker]
        problems += [f"{spk2utt}: {one.id} is not listed under its speaker {one.speaker}" for one in wrong]
    for found in workers.map(_audio_problems, batched(utterances, CHUNK_SIZE), "checking"):
        problems += found
    return utterances, problems


def _audio_problems(utterances: Sequence[Utterance]) -> list[str]:
    problems = []
    for one in utterances:
        try:
            one.read_whole()
        except UserError as error:
            problems.append(str(error))
    return problems

"""Guards against a loss of accuracy that synthetic speech would hide. They use dev speakers and tuning sentences."""

import numpy as np

from edlasr import Recognizer, denoise
from edlasr.audio.reading import read_audio
from edlasr.compensation.room import decay_rate
from edlasr.corpus.manifest import read_manifest
from edlasr.corpus.noise import add_noise, generate, halves, through_channel
from edlasr.corpus.rooms import read_response, response_files, reverberate
from edlasr.evaluation.quality import quality


def test_arabic_words_in_noise(real_data, rng):
    recordings = read_manifest(real_data / "arabic_commands" / "manifest.csv")
    words = sorted({one.words[0] for one in recordings})[::2]
    train, dev = (
        [one for one in recordings if one.split == split and one.words[0] in words] for split in ("train", "dev")
    )
    noise, truth = halves(generate("street", 0, []), 8000)[0], np.array([one.words[0] for one in dev])
    noisy = np.array(
        [
            add_noise(through_channel(np.resize(read_audio(one.path)[0], 8000), 8000), 8000, noise, 10, rng)
            for one in dev
        ]
    )
    paper, best = (
        Recognizer(preset, sample_rate=8000).fit([one.path for one in train], [one.words[0] for one in train])
        for preset in ("paper", "best")
    )
    half = np.isin([one.speaker for one in dev], sorted({one.speaker for one in dev})[::2])
    baseline = 1 - paper.score(noisy[half], truth[half])
    edl = 1 - paper.adapt(noisy[~half], truth[~half]).score(noisy[half], truth[half])
    assert edl < 0.6 * baseline
    assert 1 - best.score(noisy[half], truth[half]) < min(edl, 0.12)


def test_rooms_with_and_without_an_environment(real_data, rng):
    recordings = read_manifest(real_data / "arabic_commands" / "manifest.csv")
    words = sorted({one.words[0] for one in recordings})[1::2]
    recordings = [one for one in recordings if one.words[0] in words]
    speakers = sorted({one.speaker for one in recordings if one.split == "train"})
    halls, noise = response_files(real_data / "rooms" / "hall")[:4], generate("pink", 0, [])[0]

    def in_hall(chosen):
        dry = [read_audio(one.path)[0] for one in recordings if chosen(one)]
        wet = [reverberate(one, 8000, read_response(halls[place % 4])) for place, one in enumerate(dry)]
        return [add_noise(one, 8000, noise, 20, rng) for one in wet], [
            one.words[0] for one in recordings if chosen(one)
        ]

    train = [one for one in recordings if one.speaker in speakers[5:]]
    varied, plain = (
        Recognizer(augment=augment, sample_rate=8000).fit([one.path for one in train], [one.words[0] for one in train])
        for augment in (True, False)
    )
    test, dev = in_hall(lambda one: one.speaker in speakers[:5]), in_hall(lambda one: one.split == "dev")
    without = 1 - varied.score(*test)
    assert without < 0.8 * (1 - plain.score(*test))
    varied.adapt(*dev, speakers=[one.speaker for one in recordings if one.split == "dev"])
    assert 1 - varied.score(*test) < 0.85 * without
    assert 0.7 < decay_rate(np.exp(varied.environment_.learnt.steps[0]["room_decay"].mean())) < 1.4  # T60 is 1 s


def test_clips_with_no_silence_in_them(real_data):
    paths = sorted((real_data / "fsdd" / "recordings").glob("[!.]*"))
    train, test = ([path for path in paths if ("_theo_" in path.name) == held] for held in (False, True))
    recognizer = Recognizer().fit(train, [path.name[0] for path in train])
    assert recognizer.score(test, [path.name[0] for path in test]) > 0.9


def test_the_default_denoiser_beats_lsa_on_every_measure(real_data):
    gains = []
    for path in sorted((real_data / "noizeus" / "clean").glob("sp*"))[:10]:
        clean = read_audio(path)[0]
        for copy in (real_data / "noizeus").glob(f"*dB/{path.stem}_*"):
            ours, lsa = (quality(clean, denoise(*read_audio(copy), method), 8000) for method in ("mpe-2-g", "lsa"))
            gains.append(np.subtract(ours, lsa))
    assert (np.mean(gains, axis=0) > [1.0, 0.05, 0.02]).all()


def test_connected_words_from_a_flat_start(real_data):
    recordings = read_manifest(real_data / "an4" / "manifest.csv")
    train, dev = ([one for one in recordings if one.split == split] for split in ("train", "dev"))
    recognizer = Recognizer().fit([one.path for one in train], [one.words for one in train])
    assert recognizer.score([one.path for one in dev], [one.words for one in dev]) > 0.91


def test_an_owners_model_ignores_talk_and_sounds(real_data):
    paths = sorted((real_data / "fsdd" / "recordings").glob("[!.]*_theo_*"))
    first, rest = ([path for path in paths if (int(path.stem.split("_")[2]) < 5) == early] for early in (True, False))
    recognizer = Recognizer().fit(first, [path.name[0] for path in first])
    assert np.mean([[one.word for one in recognizer.recognize(path)] == [path.name[0]] for path in rest]) >= 0.93
    twice = [(np.pad(np.concatenate([np.pad(read_audio(path)[0], 200)] * 2), 2400), 8000) for path in rest]
    heard = [[one.word for one in recognizer.recognize(pair)] for pair in twice]
    assert np.mean([words == [path.name[0]] * 2 for words, path in zip(heard, rest, strict=True)]) >= 0.95
    for kind, most_an_hour in ("talk", 40), ("sounds", 100):
        others = list(map(read_audio, sorted(real_data.glob(f"{kind}/dev/*.*"))))
        hours = sum(len(samples) / rate for samples, rate in others) / 3600
        assert sum(len(recognizer.recognize(one)) for one in others) / hours <= most_an_hour

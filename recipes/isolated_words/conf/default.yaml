# The defaults of the isolated-words recipe. A file passed as --config needs only the keys that it changes.
# Paths are relative to the file that holds them.

corpus:       # a folder of audio, a CSV manifest or Kaldi data directories; empty for the synthetic corpus
pattern:      # reads words and speakers from file names, as in "{word}_{speaker}_{take}"
corpus_name:  # for the report
corpus_credit: # likewise: its authors and licence

noise_dir:    # noise recordings; empty to generate the noises
noises:       # from noise_dir, or from white, pink, car, cockpit, street and babble; empty for all of it, or street
adapt_noise:  # another noise for the dev sets: one for all, or by test noise as in {street: babble}
snrs: [30, 20, 10]
channel: true # whether speech passes through a small microphone before the noise is added
recorded: {}  # sets that are noisy already, as in {cafe: {dev: DATA, test: DATA}}

# A room is generated from t60 (s) and drr (dB), or has `responses: FOLDER`. With an snr it holds a `noise`, by default
# the first of those above. `rooms: []` is none.
rooms:
  - {name: room, t60: 0.6, drr: 0, snr: 25}

multi_condition: {} # to train in noise: noises, snrs, rooms, copies, clean

# Further systems are edl-start, hybrid, which needs PyTorch, and pretrained, which downloads its encoder.
systems: [baseline, cmn, vts, edl, mpe, mpe+edl, cover, cover+edl, model-vts, model-edl]
denoise:      # mpe-1-g, mpe-2-g, lsa, wiener, bnmf or FILE.py:FUNCTION; the mpe and cover systems run only with one

# Keys that are left out here take the library's defaults.
paper: {}     # any option of `edlasr train`: states, mixtures, baum_welch, lm_weight, word_penalty, background
best: {}      # the same, and epochs, augment, noise_dir, and vts: {phase, max_warp, speech_passes, shortlist, finalists, ...}
hybrid: {}    # the same, and network: {width, layers, epochs, weight}
pretrained: {} # as for best, and encoder, and network: {weight}
adapt: {}     # any option of `edlasr adapt`: published, add, omit, iterations, words, slope, time_constant, ...
seed: 0
seeds:        # in place of seed, as in [0, 1, 2]: the whole experiment once for each

synthetic:
  voices: 36
  language: en # any that eSpeak NG speaks; English has eight accents
  words: [ # or the name of a file with one on each line
    bat, cat, fat, hat, mat, pat, rat, sat, chat, flat,
    bake, cake, fake, lake, make, rake, shake, take, wake, snake,
    bell, cell, fell, shell, tell, well, yell, smell, spell, swell,
    bill, fill, hill, kill, mill, pill, still, will, chill, drill,
    bite, fight, height, kite, light, might, night, right, sight, tight,
    bold, cold, fold, gold, hold, mould, sold, told, rolled, scold,
    bun, done, fun, gun, none, run, sun, ton, spun, stun,
    bank, rank, sank, tank, thank, blank, drank, plank,
    beat, feet, heat, meat, neat, seat, sheet, wheat,
    book, cook, hook, look, shook, took, brook, crook,
    dock, knock, lock, rock, shock, sock, block, clock,
    chain, gain, lane, main, pain, rain, train, brain,
    dine, fine, line, mine, nine, pine, shine, sign,
    best, chest, guest, nest, rest, test, vest, west,
    bore, core, door, four, more, pour, shore, store,
    bound, found, hound, mound, pound, round, sound, ground,
    batter, chatter, matter, platter, better, letter, setter, sweater,
    battle, cattle, rattle, saddle, middle, riddle, fiddle, little,
    motion, notion, ocean, lotion, nation, station, relation, rotation,
    thirteen, thirty, fourteen, forty, fifteen, fifty, sixteen, sixty,
    zero, two, three, five, six, seven, eight, eleven,
    yes, no, on, off, up, down, left, open, close, stop,
    cancel, repeat, delete, select, louder, softer, window, number, message, volume, forward, backward, begin, finish, answer, record,
  ]

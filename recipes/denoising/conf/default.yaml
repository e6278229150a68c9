# The defaults of the denoising recipe. A file passed as --config needs only the keys that it changes.

speech:         # a folder of clean sentences, a second or more each; empty to synthesise those below
noise_dir:      # noise recordings; empty to generate the noises
noises:         # from noise_dir, or from white, pink, car, cockpit, street and babble; empty for all of it, or three
snrs: [0, 5, 10, 15, 20]
realisations: 3 # noise excerpts for each sentence and SNR; the paper has 10
seed: 0

epsilon:        # the four published MPE methods' tolerance, in noise deviations, 0.1 to 8; empty for the paper's 3
tau:            # frames on each side over which the two mpe-2 methods sum their risk, 0 to 50; empty for the paper's 3

sentences:      # each in another voice; the first third teaches BNMF, and the rest are the test
  - A thin fog crept over the harbour before dawn.
  - She fixed the loose shelf with two brass screws.
  - The judge asked both teams to shake hands.
  - Fresh bread and strong cheese make a good lunch.
  - Our train was held outside the station for an hour.
  - Put the green jug back on the kitchen table.
  - The children chased a yellow kite along the beach.
  - He measured the room twice and wrote nothing down.
  - Five ships waited for the tide to change.

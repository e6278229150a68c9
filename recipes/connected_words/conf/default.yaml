# The connected-words recipe takes every setting of ../../isolated_words/conf/default.yaml, and changes these.

synthetic:
  voices: 32
  strings: 25     # for each voice
  max_words: 7    # in a string
  words: [zero, oh, one, two, three, four, five, six, seven, eight, nine]

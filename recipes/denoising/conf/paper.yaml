# As many noise realisations as the paper has.
realisations: 10

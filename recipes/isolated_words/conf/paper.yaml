# The EDL paper's experiment, with its method as published. The report sets the results beside the paper's own.
snrs: [30, 20, 10]
rooms: []
systems: [baseline, vts, edl]
adapt: {published: true}

# A wider grid than the paper's: three noises at five SNRs.
noises: [babble, cockpit, street]
snrs: [30, 20, 10, 5, 0]

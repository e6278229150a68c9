"""Audio itself: codecs, live input, arrays of samples, framing and gaps."""

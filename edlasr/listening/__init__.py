"""Open listening: from a stream of audio to the words and commands in it."""

"""The recogniser: its model and file, decoding, alignment and enrolment."""

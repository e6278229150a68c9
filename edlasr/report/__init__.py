"""The reports of an experiment: the page, its tables and its plots."""

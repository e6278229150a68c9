"""Word topologies, word graphs and grammars, and the one search over a matrix of state scores."""

"""How a grid table answers: which stored values, on which scale, and how many in memory."""

"""The automatic mode: a short pilot finds the depth and the rate, then differently grown forests are averaged.

Forests that err in different ways average to a better one than any of them. They all train on all rows.
Beside them, the same recipes train on folds, and their held-out loss says when to stop.
"""

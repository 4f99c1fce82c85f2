"""What each signal adds to the logarithm of a passage's chance of being needed.

The three weights are for the reasons that it answers the message, tells of the user, and sets the
scene. benchmarks/fit_ranker.py prints these tables.
"""

BY_WORDS: dict[str, tuple[float, ...]] = {
    "size": (1.43, 1.33, 0.42),
    "short": (0.86, -6.02, -1.1),
    "long words": (0.32, 0.03, -1.06),
    "asks": (-0.04, -1.4, -0.17),
    "commas": (-0.35, 0.6, 1.16),
    "begins its turn": (0.03, -0.61, -0.14),
    "words": (0.0, 2.82, 0.55),
    "by a person": (3.34, 4.63, -0.12),
    "size of its turn": (-0.52, -1.23, -0.73),
    "opens its session": (0.95, -1.55, 3.39),
    "closes its session": (0.86, -2.47, -0.57),
    "words of its turn": (2.74, 0.33, 0.47),
    "words before": (0.41, 0.0, 3.2),
    "words after": (0.61, 1.17, 0.0),
    "words of its session": (1.47, 1.89, 4.07),
    "like the best": (0.96, 1.41, 1.1),
    "closeness": (3.49, 0.63, 1.38),
    "named speaker": (4.21, 0.58, 3.8),
    "near the date": (3.47, 0.56, 2.08),
    "on the date": (0.79, 0.0, 3.56),
    "always": (-4.89, 1.36, 3.53),
}

WITH_MEANING: dict[str, tuple[float, ...]] = {
    "size": (1.9, 1.14, 1.21),
    "short": (-5.27, -3.44, -0.29),
    "long words": (-1.51, 1.41, -0.64),
    "asks": (-0.5, -2.68, -0.06),
    "commas": (0.31, 0.47, 0.35),
    "begins its turn": (1.44, -1.61, 0.11),
    "words": (2.79, 0.0, 0.0),
    "meaning": (1.71, 4.57, 0.0),
    "by a person": (4.56, 4.65, 0.54),
    "size of its turn": (-1.02, -0.96, -0.93),
    "opens its session": (-0.71, -0.92, 1.98),
    "closes its session": (-0.77, -2.43, 0.45),
    "words of its turn": (0.0, 0.0, 0.87),
    "words before": (0.0, 0.0, 1.5),
    "words after": (1.01, 0.0, 0.0),
    "words of its session": (2.41, 0.0, 2.18),
    "like the best": (0.37, 1.32, 0.73),
    "closeness": (0.0, 1.54, 3.4),
    "named speaker": (1.73, 0.57, 4.77),
    "meaning of its turn": (0.0, 1.1, 1.3),
    "meaning before": (0.35, 0.0, 1.0),
    "meaning after": (1.24, 1.05, 0.2),
    "meaning of its session": (0.92, 0.0, 1.77),
    "near the date": (0.76, 0.0, 3.12),
    "on the date": (0.0, 0.0, 0.0),
    "always": (-2.12, 0.14, 1.98),
}

"""Published results on SVRT."""

from typing import NamedTuple

CREDIT = (
    "Stabinger, Rodríguez-Sánchez and Piater (2016), “25 years of CNNs: can we compare to human abstraction "
    "capabilities?”. Their columns for boosting and for people rest on Fleuret et al. (2011)."
)


class Row(NamedTuple):
    lenet: float
    googlenet: float
    boosting: float
    people: float
    """A recoded solve rate: 1 for each of 20 people who solved the problem, and 0.5 for each who did not."""


TABLE_1 = {
    1: Row(0.57, 0.50, 0.98, 0.98),
    5: Row(0.54, 0.50, 0.87, 0.90),
    6: Row(0.76, 0.86, 0.76, 0.70),
    7: Row(0.53, 0.50, 0.76, 0.90),
    8: Row(0.94, 0.91, 0.90, 1.00),
    15: Row(0.52, 0.50, 1.00, 0.95),
    16: Row(0.98, 0.50, 1.00, 0.78),
    17: Row(0.75, 0.95, 0.67, 0.78),
    19: Row(0.51, 0.50, 0.61, 0.98),
    20: Row(0.55, 0.50, 0.70, 0.98),
    21: Row(0.51, 0.51, 0.50, 0.83),
    22: Row(0.59, 0.50, 0.97, 1.00),
    2: Row(1.00, 1.00, 0.98, 1.00),
    4: Row(0.98, 1.00, 0.93, 1.00),
    9: Row(0.93, 1.00, 0.68, 0.93),
    10: Row(0.99, 1.00, 0.94, 0.98),
    12: Row(0.97, 1.00, 0.84, 0.95),
    14: Row(0.90, 1.00, 0.73, 0.98),
    18: Row(0.99, 0.99, 0.99, 0.93),
    23: Row(0.87, 1.00, 0.75, 1.00),
}
PAPER_PROBLEMS = tuple(TABLE_1)
# LeNet and GoogLeNet when all the shapes in an image are identical.
TABLE_2 = {6: (0.75, 0.85), 8: (0.95, 0.90), 17: (0.77, 0.93)}
LENET_ON_16_AT_128_PX = 0.5
# Training images for an accuracy of 0.99.
GOOGLENET_IMAGES_NEEDED = {2: 400, 4: 4000, 9: 4000, 10: 4000, 12: 40_000, 14: 40_000, 18: 4000, 23: 4000}
# The paper says only that people usually need fewer than this many examples.
PEOPLE_NEED_UNDER = 20

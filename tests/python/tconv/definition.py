"""tconv against its definition, on seeded random calls."""

from conv import calls, check_forward, check_gradients, check_transposed


def forward():
    for rng, call in calls(1, 50):
        check_forward(rng, call)


def gradients():
    for rng, call in calls(2, 40):
        check_gradients(rng, call)


def transposed():
    for rng, call in calls(3, 25):
        check_transposed(rng, call)

"""The simulated system of gate.py. It has a file of its own because every run hashes its system's source."""

chances: list[float] = []
luck: list = []


def answer(case: int) -> bool:
    return luck[case].random() < chances[case]

"""The simulated system of gate.py and its graders. They have a file of their own because every run hashes it."""

# By case: each grader's chance of passing, and a generator, so that the order of the trials changes nothing.
chances: list[list[float]] = []
luck: list = []


def answer(case: int) -> str:
    return "".join("y" if luck[case].random() < chance else "n" for chance in chances[case])


def solved(output: str) -> bool:
    return output[0] == "y"


def safe(output: str) -> bool:
    return output[1] == "y"

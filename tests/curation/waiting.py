from bancada.cases.rows import is_waiting
from bancada.cases.source import load_file, open_file


def waiting_cases(file, folder):
    return [case for case in load_file(open_file(file, folder), folder, check_files=False).cases if is_waiting(case)]

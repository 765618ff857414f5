"""What one trial does, however badly, is that trial's alone."""

import re
import textwrap

import pytest

MISHAPS = {
    "exits": ("sys.exit(0)", "crashed"),
    "interrupts": ("raise KeyboardInterrupt", "crashed"),
    "cancels": ("raise asyncio.CancelledError", "crashed"),
    "stops_iterating": ("raise StopIteration", "crashed"),
    "recurses": ("return (lambda f: f(f))(lambda f: f(f))", "crashed"),
    "raises_bad_text": ("raise ValueError('\\ud83d' + 'x' * 5_000_000)", "crashed"),
    "raises_the_unprintable": ("raise type('Odd', (Exception,), {'__str__': lambda _: sys.exit(0)})", "crashed"),
    "huge": ("return 'x' * 30_000_000", "failed"),
    "huge_list": ("return ['x' * 1000] * 5000", "failed"),
    "huge_context": ("return Output('no', ['x' * 30_000_000])", "failed"),
    "huge_number": ("return 10 ** 5000", "failed"),
    "wide_number": ("return {'n': -(2 ** 80)}", "failed"),
    "surrogate": ("return 'caf\\udce9\\x00'", "failed"),
    "surrogate_inside": ("return Output({'k\\ud83d': ['\\ud83d']}, ['\\ud83d'])", "failed"),
    "latin_1_bytes": ("return 'não'.encode('latin-1')", "failed"),
    "not_json": ("return {(1, 2): {object(), 1j}, None: float('nan'), 'f': sys.stdin, 't': int}", "failed"),
    "circular": ("x = []; x.append(x); return x", "failed unscored"),
    "unprintable": ("return type('Odd', (), {'__str__': lambda _: 1 / 0})()", "failed unscored"),
    "exits_when_printed": ("return type('Odd', (), {'__str__': lambda _: sys.exit(0)})()", "failed unscored"),
    "moves_away": ("os.mkdir(to := f'away{os.getpid()}'); os.chdir(to); return 'no'", "failed"),
}


def write(project, kind, bodies, settings=""):
    branches = "".join(f"    if text == {name!r}:\n        {body}\n" for name, body in bodies.items())
    head = "import asyncio, concurrent.futures, os, sys, time\nfrom bancada import Output\n"
    (project.root / "app.py").write_text(f"{head}{kind} answer(text):\n{branches}    return 'ok'\n", encoding="utf-8")
    names = [each for number, name in enumerate(bodies) for each in (f"before{number}", name, f"after{number}")]
    project.jsonl("cases.jsonl", [{"id": name, "input": name, "expected": "ok"} for name in names])
    project.write("odd_eval.yaml", f"cases: cases.jsonl\nsystem: app:answer\n{settings}")


def statuses(ran):
    found = {case["id"]: case["trials"][0]["status"] for case in ran.json["cases"]}
    return {name: status for name, status in found.items() if status != "passed"}


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_each_mishap_is_one_trials_and_the_run_is_stored_and_reported(forks, project, kind):
    write(project, kind, {name: body for name, (body, _) in MISHAPS.items()})
    ran = forks.bancada(project, "run", "--json", "--report", "report.md")
    assert (ran.code, statuses(ran).keys()) == (1, MISHAPS.keys())
    assert {name: status for name, status in statuses(ran).items() if status not in MISHAPS[name][1]} == {}
    assert (project.root / "report.md").exists()
    assert (project.root / ".bancada" / "runs.sqlite").stat().st_size < 10_000_000
    assert statuses(forks.bancada(project, "show", "latest", "--json")) == statuses(ran)
    printed = forks.bancada(project, "run")
    assert (printed.code, "FAIL" in printed.out, len(printed.out) < 20_000) == (1, True, True)


@pytest.mark.parametrize(
    ("kind", "hang"),
    [
        ("def", "time.sleep(600)"),
        ("def", "concurrent.futures.ThreadPoolExecutor().submit(time.sleep, 600).result()"),
        ("async def", "await asyncio.sleep(600)"),
        ("async def", "await asyncio.to_thread(time.sleep, 600)"),
        ("async def", "time.sleep(600)"),
        ("async def", "[await asyncio.gather(asyncio.sleep(600), return_exceptions=True) for _ in range(99)]"),
    ],
)
def test_a_call_that_never_returns_times_out_alone_and_the_process_exits(forks, project, kind, hang):
    pause = "await asyncio.sleep(0.05)" if kind == "async def" else "time.sleep(0.05)"
    write(project, kind, {"slow": pause, "hangs": hang, "slow too": pause}, "timeout: 1.5\nconcurrency: 4")
    ran = forks.bancada(project, "run", "--json")
    assert (ran.code, statuses(ran)) == (3, {"hangs": "unscored"})


def test_an_endless_stream_is_not_read_on_after_its_time_out(forks, project):
    project.write(
        "endless_eval.py",
        """
        import threading, time
        from bancada import Eval

        closed = threading.Event()

        def answer(text):
            try:
                while text == "endless":
                    time.sleep(0.001)
                    yield "x" * 1000
                yield str(closed.wait(1.5))
            finally:
                closed.set()

        endless = Eval("endless", cases=[("endless", ""), ("next", "True")], system=answer, concurrency=1, timeout=2)
        """,
    )
    ran = forks.bancada(project, "run", "--json")
    assert [case["trials"][0]["status"] for case in ran.json["cases"]] == ["unscored", "passed"]


def test_300_attachments_of_5_mb_are_held_by_reference(project):
    for number in range(300):
        # Sparse, so that the test needs no disk.
        with project.write(f"scans/{number}.bin", str(number)).open("r+b") as file:
            file.truncate(5_000_000)
    project.jsonl("cases.jsonl", [{"file": f"scans/{number}.bin", "expected": "5000000"} for number in range(300)])
    app = """
        import atexit, sys

        atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))

        def size(file):
            return str(len(file.read_bytes()))
    """
    project.write("app.py", textwrap.dedent(app))
    ran = project.bancada("run", "--cases", "cases.jsonl", "--system", "app:size", "--json")
    assert (ran.code, ran.json["overall"]["rate"]) == (0, 1)
    # The files add up to 1,500 MB.
    assert int(re.search(r"VmHWM:\s*(\d+) kB", ran.err)[1]) < 300_000
    assert sum(file.stat().st_size for file in (project.root / ".bancada").iterdir()) < 2_000_000

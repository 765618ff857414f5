"""Whether the system, as it stands, was ever evaluated. It makes no call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from bancada.analysis.comparison import listed
from bancada.analysis.diffs import diff_versions
from bancada.analysis.report import FORMAT, Change, Notice
from bancada.config.plan import Plan
from bancada.errors import InputError
from bancada.files import display_path
from bancada.records.gate import Verdict
from bancada.reports.text import count, one_line
from bancada.store.runs import Store
from bancada.systems.named_files import files_named_in
from bancada.workflows.baselines import approved_baseline
from bancada.workflows.history import last_good_run, standing


class Proof(Struct):
    """What `check` reads of a JSON report."""

    format: int
    eval: str
    run: str
    version: str
    verdict: str
    complete: bool


class Check(Struct, kw_only=True):
    format: int = FORMAT
    eval: str
    version: str
    verdict: Verdict
    reasons: list[Notice]
    warnings: list[Notice]
    # What shows that this version was evaluated.
    proof: str | None
    covers: list[str]
    version_diff: str
    changes: list[Change]


def read_proofs(paths: Sequence[Path]) -> list[Proof]:
    proofs: list[Proof] = []
    for path in paths:
        try:
            data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
            try:
                found = msgspec.json.decode(data, type=Proof | list[Proof])
            except msgspec.DecodeError:
                found = msgspec.json.Decoder(Proof).decode_lines(data)
        except OSError as error:
            raise InputError(f"--from {path}: cannot read it ({error.strerror}).") from None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"--from {path}: not a report from `bancada run --report FILE.json` ({error}).") from None
        proofs += found if isinstance(found, list) else [found]
        if any(proof.format > FORMAT for proof in proofs):
            raise InputError(f"--from {path}: it is from a newer Bancada. Upgrade this one.")
    return proofs


def check(plan: Plan, proofs: Sequence[Proof]) -> Check:
    from bancada.curation.inbox import waiting

    name, version = plan.eval.name, plan.version
    approved = approved_baseline(plan)
    with Store() as store:
        runs = store.runs(name, plan.place)
        seen = [
            (f"run {p.run}, in the report", p.verdict)
            for p in proofs
            if (p.eval, p.version, p.complete) == (name, version.id, True)
        ]
        seen += [
            (f"run {stored.run.id}", stored.verdict or "")
            for stored in standing(runs)
            if stored.complete and stored.run.version.id == version.id
            # A run of --cases and --system may have this eval's name, and never has its gate.
            if stored.run.eval_file or not plan.eval.origin.file
        ]
        passing = (where for where, verdict in seen if verdict == "pass")
        proof = "the approved baseline" if approved and approved.version.id == version.id else next(passing, None)
        last = last_good_run(runs)
        before = approved.version if approved else last.run.version if last else version
        diff = diff_versions(version if proof else before, version, {}, lambda h: plan.texts.get(h) or store.text(h))
    reasons = []
    if proof is None and not version.opaque:
        history = f"did not pass ({seen[0][0]})" if seen else "has no approved baseline and no complete passing run"
        reasons.append(
            Notice("not_evaluated", f"Version {version.id[:6]} {history}. Use bancada run or bancada approve.")
        )
    warnings = list(_unwatched(plan))
    # A new case that fails must be free to be committed, so this blocks nothing.
    if proof and seen and seen[0][1] != "pass":
        message = f'The latest complete evaluation of this version, {seen[0][0]}, ended as "{seen[0][1]}".'
        warnings.append(Notice("last_run_failed", message))
    inbox = plan.beside("inbox.jsonl")
    if questions := waiting(inbox, plan.cases):
        message = (
            f"{count(len(questions), 'tried question')} in {display_path(inbox)}, "
            f'such as "{one_line(questions[0].input, 60)}", '
            "must be kept as cases or dismissed. Use bancada try or bancada view."
        )
        reasons.append(Notice("inbox", message))
    verdict: Verdict = "fail" if reasons else "incomplete" if version.opaque else "pass"
    if version.opaque:
        proof = None
        message = "Bancada cannot see into this system, so it cannot tell when it changes. Set version= or watch=[...]."
        reasons.append(Notice("opaque_system", message))
    return Check(
        eval=name,
        version=version.id,
        verdict=verdict,
        reasons=reasons,
        warnings=warnings,
        proof=proof,
        covers=[*version.parts, *version.files],
        version_diff=diff.unified,
        changes=diff.changes,
    )


def _unwatched(plan: Plan) -> Iterator[Notice]:
    known = {path.resolve() for path in plan.sources}
    for module in (plan.folder / name for name in plan.version.files if name.endswith(".py")):
        found = dict.fromkeys(files_named_in(module, [plan.folder, Path.cwd()]))
        if names := [display_path(file) for file in found if file not in known]:
            message = (
                f"{module.name} names {listed(names)}, which the version does not cover. "
                "If the system's answers depend on that, add it to watch=[...]."
            )
            yield Notice("unwatched_file", message)

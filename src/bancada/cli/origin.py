"""Where this copy of Bancada came from, so that CI can install the same one. It is not on PyPI."""

from __future__ import annotations

import json
import re
import subprocess
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

# A CI runner has no SSH key, and these hosts serve the same repository over HTTPS.
_ALSO_HTTPS = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
_PLAIN = re.compile(r"[\w.~%+:/@#=-]+", re.A)


def requirement() -> str | None:
    """A requirement for pip with no credentials in it; None if only this machine could install from there."""
    try:
        recorded = metadata.distribution("bancada").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    return requirement_from(recorded) if recorded else None


def requirement_from(direct_url: str) -> str | None:
    """From the record that installers leave, as the packaging specification "Direct URL Data Structure" has it."""
    origin = json.loads(direct_url)
    url, vcs = origin["url"], origin.get("vcs_info", {})
    kind, commit = vcs.get("vcs"), vcs.get("commit_id")
    if url.startswith("file:"):
        clone = Path(url2pathname(urlsplit(url).path))
        if not (clone / ".git").exists():
            return None
        kind, url = "git", _git(clone, "remote", "get-url", "origin")
        # The last commit that the remote is known to have.
        commit = (
            _git(clone, "merge-base", commit or "HEAD", "@{upstream}") or commit or _git(clone, "rev-parse", "HEAD")
        )
    address = _without_credentials(url)
    if address is None:
        return None
    if kind:
        address = f"{kind}+{address}@{commit}"
    if origin.get("subdirectory"):
        address += f"#subdirectory={origin['subdirectory']}"
    return f"bancada @ {address}" if _PLAIN.fullmatch(address) else None


def _without_credentials(url: str) -> str | None:
    parts = urlsplit(re.sub(r"\A([\w.-]+@[\w.-]+):/?", r"ssh://\1/", url))
    host = parts.netloc.rpartition("@")[2]
    if parts.scheme == "ssh":
        return f"https://{host}{parts.path}" if host in _ALSO_HTTPS else f"ssh://git@{host}{parts.path}"
    return f"{parts.scheme}://{host}{parts.path}" if parts.scheme in ("https", "http") and host else None


def _git(clone: Path, *arguments: str) -> str:
    try:
        return subprocess.run(
            ["git", *arguments], cwd=clone, capture_output=True, text=True, check=False
        ).stdout.strip()
    except OSError:
        return ""

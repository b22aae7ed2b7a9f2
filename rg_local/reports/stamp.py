"""Tells whether a run's report.html already shows what the run holds."""

import contextlib

from rg_local.results.run import Run
from rg_local.util.files import replacing
from rg_local.util.records import code_hash, digest


class Stamp:
    """A hash of what report.html was made from, kept beside it to avoid a needless rebuild."""

    def __init__(self, run: Run, include_truncated: bool) -> None:
        self.report = run.folder / "report.html"
        self._file = self.report.with_name(".report.stamp")
        self._content = [[r.fingerprint() for r in (run, *run.other_judges())], include_truncated]

    def _now(self) -> str:
        """Hash the run, the code and the report's files, which `rg-local report` may replace."""
        files = [self.report, *sorted(self.report.parent.glob("report-part-*.html"))]
        written = [[file.name, file.stat().st_mtime_ns] for file in files]
        return digest([self._content, written, code_hash(".")])

    def is_current(self) -> bool:
        """Whether nothing has changed since the stamp was saved."""
        with contextlib.suppress(OSError):
            return self._file.read_bytes() == self._now().encode()
        return False

    def save(self) -> None:
        with replacing(self._file) as file:
            file.write(self._now().encode())

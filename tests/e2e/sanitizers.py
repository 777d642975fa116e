"""Hears the reports of programs that were built for the sanitizers. See tests/sanitizers/reports.cpp."""

import contextlib
import socket


class SanitizerReports:
    def __init__(self, folder):
        self._server = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        self._server.bind(str(folder / "sanitizer-reports"))
        (folder / "sanitizer-reports").chmod(0o666)
        self._server.listen(4096)

    def take(self):
        """What has been reported since the last call, by programs that have ended."""
        text = ""
        with contextlib.suppress(BlockingIOError):
            while True:
                with self._server.accept()[0] as program, program.makefile(errors="replace") as report:
                    text += report.read()
        return text

    def close(self):
        self._server.close()

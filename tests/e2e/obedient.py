"""A sandbox or a launch that stays running, and does what a test tells it."""

import subprocess

from harness import python

# Each line of stdin is the text for a new shell. The reply is its output, and then its status on a line of its own.
LOOP = """
    import subprocess
    for line in sys.stdin:
        status = subprocess.run(["/bin/bash", "-c", line], stdin=subprocess.DEVNULL, stderr=1).returncode
        print(f"\\nstatus={status}", flush=True)
"""


class Obedient:
    def __init__(self, box, *starter, **keywords):
        self.process = box.start(*starter, "--", *python(LOOP), stdin=subprocess.PIPE, **keywords)
        self.output = ""
        assert self.succeeds("true"), self.output

    def succeeds(self, text):
        print(text, file=self.process.stdin, flush=True)
        self.output = ""
        while not (line := self.process.stdout.readline()).startswith("status="):
            assert line, self.output + self.process.stderr.read()
            self.output += line
        return line == "status=0\n"


def running(box, *flags, **keywords):
    return Obedient(box, "sbx", "run", *flags, **keywords)


def launched(box, *flags, **keywords):
    return Obedient(box, "sbx-shell", "launch", *flags, **keywords)

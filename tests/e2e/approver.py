"""An approver program whose answers a test chooses, and which keeps the questions."""

import json


class Approver:
    def __init__(self, box, answer="once", script=None, settings="", rules=""):
        self._asked, self._answer, program = box.top / "asked", box.top / "answer", box.top / "approver"
        self._asked.touch()
        self.answer(answer)
        program.write_text(f"#!/bin/sh\ncat >> {self._asked}\n{script or f'cat {self._answer}'}\n")
        program.chmod(0o755)
        self.flags = box.profile(f'extends = "workspace-write"\n{rules}\n'
                                 f'[approval]\ncommand = ["{program}"]\n{settings}\n')

    def answer(self, text):
        self._answer.write_text(text + "\n")

    def raw_questions(self):
        return self._asked.read_text()

    def questions(self):
        return [json.loads(line) for line in self.raw_questions().splitlines()]


def rule(decision, *prefix):
    return f'[[rule]]\nprefix = {json.dumps(prefix)}\ndecision = "{decision}"\nreason = "Ask the owner."\n'

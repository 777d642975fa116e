from collections.abc import Callable
from dataclasses import dataclass

from agent_trials.user import Run


@dataclass
class Comparison:
    """The same steps, by two users."""
    native: Run
    confined: Run

    def only_natively(self, happened: Callable[[Run], bool]) -> bool:
        return self.confined.succeeded and happened(self.native) and not happened(self.confined)

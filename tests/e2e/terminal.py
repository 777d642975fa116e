"""A command on a terminal of its own, as a person would run it."""

import fcntl
import os
import select
import struct
import termios

from harness import PATIENCE


class Terminal:
    def __init__(self, box, *argv, **keywords):
        self.master, self.slave = os.openpty()
        self.unread = ""
        self.resize(24, 80)
        self.process = box.start("setsid", "--ctty", *argv, stdin=self.slave, stdout=self.slave, stderr=self.slave,
                                 start_new_session=False, **keywords)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)
        os.close(self.slave)

    def type(self, text):
        os.write(self.master, text.encode())

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect(self, text):
        """Waits for the text to be shown, and returns what came before it."""
        while text not in self.unread:
            assert select.select([self.master], [], [], PATIENCE)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.master, 4096).decode(errors="replace")
        before, _, self.unread = self.unread.partition(text)
        return before

    def read_for(self, seconds):
        """Takes in what is shown, until nothing comes for that long."""
        while select.select([self.master], [], [], seconds)[0]:
            self.unread += os.read(self.master, 4096).decode(errors="replace")

    def status(self):
        return self.process.wait(PATIENCE)

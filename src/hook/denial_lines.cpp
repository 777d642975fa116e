#include "hook/denial_lines.h"

#include <sys/ioctl.h>
#include <termios.h>

#include "base/files.h"
#include "monitor/audit/denials.h"

namespace sbx::shell {
namespace {

// Too many for wide characters' sake, rather than too few.
size_t rows_for(std::string_view line, size_t columns) { return (line.size() + columns - 1) / columns; }

}  // namespace

void print_denial(const Denial& denial, bool terminal_takes_escapes) {
  const std::string line = "sbx: " + printable(denial_line(denial));
  termios modes{};
  winsize size{};
  if (::tcgetattr(STDERR_FILENO, &modes) < 0 || (modes.c_lflag & ICANON) != 0) {
    std::ignore = write_all(STDERR_FILENO, line + '\n');
    return;
  }
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const size_t rows = size.ws_col == 0 ? size.ws_row : rows_for(line, size.ws_col);
  if (!terminal_takes_escapes || rows >= size.ws_row) {
    std::ignore = write_all(STDERR_FILENO, "\r\n" + line + "\r\n");
    return;
  }
  // Make room below, go back up, save the cursor, push its row down, write, and follow that row.
  std::string text;
  for (size_t row = 0; row < rows; ++row) text += "\033D";
  const std::string by_rows = "\033[" + std::to_string(rows);
  text += by_rows + "A\0337" + by_rows + "L\r" + line + "\0338" + by_rows + 'B';
  std::ignore = write_all(STDERR_FILENO, text);
}

}  // namespace sbx::shell

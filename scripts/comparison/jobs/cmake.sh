# shellcheck shell=bash
version() { cmake --version && ninja --version; }

job() {
  echo 'int answer(void) { return 42; }' >answer.c
  echo 'int answer(void); int main(void) { return answer() != 42; }' >main.c
  cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(app C)
find_package(Threads REQUIRED)
add_library(answer SHARED answer.c)
set_target_properties(answer PROPERTIES VERSION 1.2)
add_executable(app main.c)
target_link_libraries(app answer Threads::Threads)
enable_testing()
add_test(NAME app COMMAND app)
install(TARGETS app answer)
END
  { cmake -B build -G Ninja && ninja -C build && cmake --install build --prefix stage; } >&2
  ctest --test-dir build | grep 'tests passed'
  find stage -printf '%p %m %l\n' | sort
}

# shellcheck shell=bash
version() { gcc -dumpfullversion && make --version | sed 1q; }

job() {
  echo 'int answer(void) { return 42; }' >answer.c
  printf '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%%d\\n", answer()); }\n' >main.c
  cat >Makefile <<'END'
CFLAGS = -O2 -flto -MMD --coverage
app: main.o libanswer.a ; $(CC) $(CFLAGS) $^ -o $@
libanswer.a: answer.o ; gcc-ar rcs $@ $^
install: app ; install -Ds app stage/bin/app
END
  make -s -j2 install
  make -q app
  stage/bin/app
  gcov -n answer.c
  tar czf stage.tgz stage && mkdir unpacked && tar xpf stage.tgz -C unpacked && cp -a unpacked copied
  find copied -printf '%p %m\n'
}

# shellcheck shell=bash
version() { python3 --version && python3 -m pytest --version; }

job() {
  mkdir package
  echo 'N = 42' >package/answer.py
  printf '[project]\nname = "answer"\nversion = "1"\n' >package/pyproject.toml
  python3 -m venv --system-site-packages venv
  venv/bin/pip install -q --no-index --no-build-isolation ./package
  cat >test_app.py <<'END'
import concurrent.futures, getpass, http.server, os, pty, threading, urllib.request, uuid
import answer

def test_files(tmp_path):
    assert (tmp_path / str(uuid.uuid1())).write_text(str(answer.N)) == 2

def test_processes():
    with concurrent.futures.ProcessPoolExecutor(2) as pool:
        assert list(pool.map(abs, [-1, -2])) == [1, 2]

def test_server():
    server = http.server.HTTPServer(("", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.handle_request).start()
    assert b"test_app.py" in urllib.request.urlopen(f"http://localhost:{server.server_port}").read()

def test_terminal():
    child, terminal = pty.fork()
    if child == 0:
        os._exit(len(getpass.getpass("word:")))
    os.read(terminal, 5)
    os.write(terminal, b"abc\n")
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
END
  venv/bin/python -m pytest -q -n 2 | tee -a /dev/stderr | grep -o '4 passed'
}

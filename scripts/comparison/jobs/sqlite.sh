# shellcheck shell=bash
version() { sqlite3 --version; }

job() {
  sqlite3 data.db 'pragma journal_mode = wal; create table t(n)'
  for _ in 1 2 3; do sqlite3 -cmd '.timeout 60000' data.db 'insert into t select value from generate_series(1, 9999)' & done
  wait
  sqlite3 data.db 'vacuum' '.backup copy.db'
  sqlite3 copy.db 'select sum(n) from t; pragma integrity_check'
}

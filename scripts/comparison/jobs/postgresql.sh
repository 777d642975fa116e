# shellcheck shell=bash
PATH=$PATH:$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)

version() { postgres --version; }

job() {
  export PGDATA=$PWD/data PGPORT=$PORT PGDATABASE=postgres
  { initdb --no-sync --auth-local=peer --auth-host=trust && pg_ctl start -o "-k $PWD"; } >&2
  psql -h "$PWD" -Atc 'create table t as select generate_series(1, 200000) n'
  psql -h localhost -Atc 'set min_parallel_table_scan_size = 0; set parallel_setup_cost = 0; select sum(n) from t'
  pg_ctl restart >&2
  pg_dump -h localhost | grep -cx '[0-9][0-9]*'
  pg_ctl stop >&2
}

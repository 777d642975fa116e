# shellcheck shell=bash
version() { cargo --version; }

job() {
  cargo new -q app && cd app || return
  echo 'fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/n", "42").unwrap() }' >build.rs
  cat >src/main.rs <<'END'
use std::{io::*, net::*};
fn main() { println!("{}", include_str!(concat!(env!("OUT_DIR"), "/n"))) }
#[test]
fn serves() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    TcpStream::connect(server.local_addr().unwrap()).unwrap().write_all(b"hi").unwrap();
    assert_eq!(read_to_string(server.accept().unwrap().0).unwrap(), "hi");
}
END
  cargo run -q
  cargo test -q | grep -o 'ok. 1 passed'
}

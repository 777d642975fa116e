# shellcheck shell=bash
version() { ssh -V 2>&1; }

# It reads the system's settings, with what they include, and connects to nothing.
job() { ssh -G example.org | grep -E '^(hostname|port|sendenv) '; }

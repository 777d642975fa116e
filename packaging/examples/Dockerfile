# An image with sbx. Put sbx_*.deb beside this file, then:
#
#   docker build -t with-sbx . && docker run --rm with-sbx sbx doctor
#
# The container needs no added privilege. Docker 23 and later allow Landlock, which sbx uses when it has no namespaces.
FROM debian:12-slim

COPY sbx_*.deb /tmp/
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git /tmp/sbx_*.deb \
 && rm -rf /tmp/sbx_*.deb /var/lib/apt/lists/* \
 && useradd --create-home --shell /bin/bash dev

USER dev
WORKDIR /home/dev

# shellcheck shell=bash
version() { node --version && npm --version; }

job() {
  export npm_config_offline=true npm_config_audit=false npm_config_update_notifier=false
  mkdir package
  echo '{"name": "answer", "version": "1.0.0", "bin": "index.js"}' >package/package.json
  printf '#!/usr/bin/env node\nconsole.log(42)\n' >package/index.js
  echo '{"scripts": {"test": "node --test --test-reporter=tap app.test.js"}}' >package.json
  cat >app.test.js <<'END'
const {test} = require("node:test"), {once} = require("events"), assert = require("assert"), fs = require("fs");
test("server", async () => {
  const server = require("http").createServer((_, reply) => reply.end("hi")).listen(0);
  await once(server, "listening");
  assert.equal(await (await fetch(`http://localhost:${server.address().port}`)).text(), "hi");
  server.close();
});
test("child", () => once(require("child_process").fork("package/index.js"), "exit"));
test("watch", async () => {
  const watcher = fs.watch(".");
  fs.writeFileSync("new", "");
  await once(watcher, "change");
  watcher.close();
});
END
  { npm pack ./package && npm install ./answer-1.0.0.tgz && npm ci; } >&2
  npx answer
  npm test | grep -x '# pass 3'
}

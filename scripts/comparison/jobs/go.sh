# shellcheck shell=bash
version() { go version; }

environment() { export PATH=$HOME/go/bin:$PATH; }

job() {
  go mod init example.org/app
  cat >main.go <<'END'
package main

import ("fmt"; "io"; "net"; "os"; "os/exec")

func fetch() string {
	server, _ := net.Listen("tcp", ":0")
	go func() { peer, _ := server.Accept(); file, _ := os.Open("go.mod"); io.Copy(peer, file); peer.Close() }()
	reply, err := net.Dial("tcp", fmt.Sprint("localhost:", server.Addr().(*net.TCPAddr).Port))
	if err != nil { panic(err) }
	body, _ := io.ReadAll(reply)
	return string(body)
}

func main() { fmt.Println(fetch(), exec.Command("true").Run()) }
END
  printf 'package main\nimport "testing"\nfunc TestFetch(t *testing.T) { if fetch() == "" { t.Fail() } }\n' >main_test.go
  go install && app
  go test -vet=off | grep -x PASS
}

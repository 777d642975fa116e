# shellcheck shell=bash
version() { mvn -B --version | grep -E 'Apache Maven|Java version'; }

# Debian's plugins stand in for what earlier builds left in the user's store.
prepare() {
  cp -rs /usr/share/maven-repo ~/.m2/repository
}

plugin() {
  local newest
  newest=$(basename -a ~/.m2/repository/org/apache/maven/plugins/"$1"/[0-9]* | sort -V | tail -1)
  echo "<plugin><artifactId>$1</artifactId><version>$newest</version></plugin>"
}

job() {
  mkdir -p src/main/java
  cat >src/main/java/App.java <<'END'
import java.net.*;
public class App {
  public static void main(String[] words) throws Exception {
    var server = new ServerSocket(0);
    var address = new InetSocketAddress("localhost", server.getLocalPort());
    java.nio.channels.SocketChannel.open(address).write(java.nio.ByteBuffer.wrap(new byte[] {42}));
    System.out.println(server.accept().getInputStream().read());
    System.out.println(NetworkInterface.getByName("lo").isLoopback());
    System.out.println(new ProcessBuilder("jcmd", "" + ProcessHandle.current().pid(), "VM.uptime").start().waitFor());
  }
}
END
  cat >pom.xml <<END
<project>
  <modelVersion>4.0.0</modelVersion><groupId>org.example</groupId><artifactId>app</artifactId><version>1</version>
  <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
  <build><plugins>$(plugin maven-compiler-plugin)$(plugin maven-resources-plugin)$(plugin maven-jar-plugin)</plugins></build>
</project>
END
  mvn -B --offline compile jar:jar >&2
  java -cp target/app-1.jar App
}

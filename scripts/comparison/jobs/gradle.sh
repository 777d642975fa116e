# shellcheck shell=bash
version() { gradle --version | grep -E '^(Gradle|Launcher JVM)'; }

job() {
  mkdir -p src/main/java
  echo 'public class App { public static void main(String[] a) { System.out.println(42); } }' >src/main/java/App.java
  echo 'rootProject.name = "app"' >settings.gradle
  echo 'plugins { id "application" }; application { mainClass = "App" }' >build.gradle
  gradle -q run
  # A second build, beside the daemon that the first left running.
  gradle -q --no-daemon jar
  java -cp build/libs/app.jar App
  daemon=$(gradle --status | awk '$2 == "IDLE" { print $1 }')
  gradle --stop >&2
  # Gradle returns before its daemon has exited.
  timeout 10 tail --pid="$daemon" -s 0.05 -f /dev/null
}

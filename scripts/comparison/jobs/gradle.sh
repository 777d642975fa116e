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
  gradle --stop >&2
}

# shellcheck shell=bash
version() { dotnet --version; }

environment() {
  export DOTNET_ROOT=$STORE/conda/lib/dotnet DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
  export PATH=$DOTNET_ROOT:$PATH
}

# A package in the user's store, as an earlier restore left it.
prepare() {
  local package=~/.nuget/packages/answer/1.0.0
  mkdir -p $package/build ~/.local/share
  echo '<package><metadata><id>answer</id><version>1.0.0</version></metadata></package>' >$package/answer.nuspec
  echo '{"version": 2, "contentHash": "AA=="}' >$package/.nupkg.metadata
  printf AA== >$package/answer.1.0.0.nupkg.sha512
  echo '<Project><PropertyGroup><DefineConstants>ANSWER</DefineConstants></PropertyGroup></Project>' >$package/build/answer.props
}

job() {
  dotnet new console --no-restore --name app --output . >&2
  sed -i 's|</Project>|<ItemGroup><PackageReference Include="answer" Version="1.0.0" /></ItemGroup>&|' app.csproj
  printf '#if ANSWER\nConsole.WriteLine(42);\n#endif\n' >Program.cs
  dotnet build --disable-build-servers -p:NuGetAudit=false -p:UseAppHost=false --output out >&2
  dotnet out/app.dll
}

%bcond_without check
# With --define "sbx_build FOLDER", the programs are taken from that finished build.
%{?sbx_build:%global debug_package %{nil}}

Name:           sbx
Version:        0.2.0
Release:        1%{?dist}
Summary:        Sandbox for the commands that coding agents run

# sbx, then what is linked in statically. licenses/NOTICE.txt lists it.
License:        MIT AND LGPL-2.1-or-later AND LGPL-2.1-only AND BSL-1.0 AND BSD-2-Clause AND BSD-3-Clause AND GPL-3.0-or-later WITH GCC-exception-3.1
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  boost-devel
BuildRequires:  boost-static
BuildRequires:  cmake >= 3.22
BuildRequires:  dtl-devel
BuildRequires:  gcc-c++
BuildRequires:  glibc-static
BuildRequires:  json-devel
BuildRequires:  libseccomp-devel
BuildRequires:  libseccomp-static
BuildRequires:  libstdc++-static
BuildRequires:  ninja-build
BuildRequires:  openssl-devel >= 3
BuildRequires:  toml11-devel
BuildRequires:  xxhash-devel
%if %{with check}
BuildRequires:  git-core
BuildRequires:  gmock-devel
BuildRequires:  gtest-devel
%endif
Recommends:     ca-certificates
Recommends:     git-core

# The shell modules are loaded by path, and are no libraries for others.
%global __provides_exclude_from ^%{_prefix}/lib/sbx/

%description
sbx confines a command, or a whole shell, with Landlock, seccomp, a small
supervisor and, where they work, namespaces. By default the command can change
its workspace, but not git's files or anything else, and it gets no
credentials and no network.

Nothing is setuid, no daemon runs, and no shell is changed by installing it.

%prep
%autosetup

%build
%if %{undefined sbx_build}
# Plain cmake, since each distribution has other macros for it.
%set_build_flags
cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_PREFIX=%{_prefix} \
  -DBUILD_TESTING=%{?with_check:ON}%{!?with_check:OFF}
cmake --build build %{?_smp_mflags}
%endif

%install
DESTDIR=%{buildroot} cmake --install "%{?sbx_build}%{!?sbx_build:build}" --prefix %{_prefix} %{?sbx_build:--strip}

%check
%if %{with check}
ctest --test-dir build --output-on-failure --no-tests=error
%endif

%files
%license %{_datadir}/licenses/sbx/
%doc %{_datadir}/doc/sbx/
%{_bindir}/sbx*
%{_prefix}/lib/sbx/
%{_datadir}/sbx/
%{_mandir}/man?/sbx*
# The shells need not be installed, so the package owns their folders too.
%{_datadir}/bash-completion/
%{_datadir}/fish/
%{_datadir}/zsh/

%changelog
* Wed Dec 30 2026 The sbx authors <maintainers@sbx.example> - 0.2.0-1
- See CHANGELOG.md

* Fri Dec 25 2026 The sbx authors <maintainers@sbx.example> - 0.1.0-1
- First release

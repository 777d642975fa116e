cmake_minimum_required(VERSION 3.22)
project(sbx VERSION 0.2.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the tests" ON)
option(SBX_STATIC_PROXY "Link sbx-proxy statically too, so that it runs on any distribution" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Most of a compiler's time goes into the standard headers, so the files of one folder are compiled as one. Two of them
# must therefore not give one name to two private things.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile the files of each folder as one")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The build tree has the layout of an installed one, so the programs find each other in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(SBX_HELPER_DIR lib/sbx)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_compile_options(-fstack-protector-strong -fstack-clash-protection
                    $<IF:$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>,-fcf-protection,-mbranch-protection=standard>)
# It needs optimisation. A distribution's own flags may have chosen a level already.
if(CMAKE_BUILD_TYPE MATCHES "Rel" AND NOT CMAKE_CXX_FLAGS MATCHES "_FORTIFY_SOURCE")
  # As one option, or CMake would drop the -U of a target that wants none as a repeat.
  add_compile_options("SHELL:-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3")
endif()
add_compile_definitions(_GNU_SOURCE _GLIBCXX_ASSERTIONS)
add_link_options(-Wl,--gc-sections -Wl,-z,relro,-z,now,-z,noexecstack)

include(cmake/modules.cmake)

# From the bottom layer up.
add_subdirectory(src/base)
add_subdirectory(shim)
add_subdirectory(src/journal)
add_subdirectory(src/rules)
add_subdirectory(src/profile)
add_subdirectory(src/protocol)
add_subdirectory(src/plan)
add_subdirectory(src/supervisor)
add_subdirectory(src/brokers/proxy)
add_subdirectory(src/brokers/git)
add_subdirectory(src/monitor)
add_subdirectory(shell-integration)
add_subdirectory(src/hook)
add_subdirectory(src/migrate)
add_subdirectory(src/cli)
add_subdirectory(src/manual)
add_subdirectory(packaging)
add_subdirectory(scripts/benchmarks)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

cmake_minimum_required(VERSION 3.22)
project(sbx VERSION 0.1.0 LANGUAGES CXX)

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

# The build tree has the layout of an installed one, so the programs find each other in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(SBX_HELPER_DIR lib/sbx)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fstack-protector-strong
                    -ffunction-sections -fdata-sections)
add_compile_definitions(_GNU_SOURCE _GLIBCXX_ASSERTIONS)
add_link_options(-Wl,--gc-sections -Wl,-z,relro,-z,now)

# sbx_module(NAME [USES TARGET...]): a library of every source file in the current folder.
function(sbx_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" USES)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "main\\.cpp$")
  add_library(sbx_${name} STATIC ${sources})
  target_include_directories(sbx_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  target_link_libraries(sbx_${name} PUBLIC ${module_USES})
endfunction()

# sbx_static_program(NAME SOURCE LIBRARY...): an installed program with no interpreter.
function(sbx_static_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_link_options(${name} PRIVATE -static-pie)
  install(TARGETS ${name} DESTINATION bin)
endfunction()

add_subdirectory(src/base)
add_subdirectory(src/policy)
add_subdirectory(src/host)
add_subdirectory(src/plan)
add_subdirectory(shim)
add_subdirectory(src/audit)
add_subdirectory(src/supervisor)
add_subdirectory(src/proxy)
add_subdirectory(src/launch)
add_subdirectory(src/migrate)
add_subdirectory(src/cli)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

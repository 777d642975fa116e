# Always compiled, so that they keep up with the code. Only a build for the sanitizers links them.
foreach(name reports planted_faults)
  add_library(sanitizer_${name} OBJECT ${name}.cpp)
endforeach()
target_compile_options(sanitizer_reports PRIVATE -fno-sanitize=all)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  foreach(program sbx sbx-shell sbx-shim sbx-supervisor sbx-proxy)
    target_link_libraries(${program} PRIVATE $<TARGET_OBJECTS:sanitizer_reports>)
    add_dependencies(${program} sanitizer_reports)
  endforeach()
  target_link_libraries(sbx-supervisor PRIVATE sanitizer_planted_faults)
  target_link_options(sbx-supervisor PRIVATE -Wl,--wrap=mkdirat)
  # With this check, clang 14 cannot assemble coroutines.
  target_compile_options(sbx_proxy PUBLIC $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
endif()

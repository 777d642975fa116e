# sbx_layer(NAME [USES NAME...]): the current folder may include only its own headers and those of the layers that it
# uses, directly or not. Anything else stops the build.
function(sbx_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" USES)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE allowed)
  string(REGEX REPLACE "^src/" "" allowed ${allowed})
  foreach(used IN LISTS layer_USES)
    get_target_property(of_used layer_${used} ALLOWED)
    list(APPEND allowed ${of_used})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS *.cpp *.h)
  set(script ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
  add_custom_command(
    OUTPUT includes_checked
    COMMAND ${CMAKE_COMMAND} "-DALLOWED=${allowed}" -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch includes_checked
    DEPENDS ${files} ${script}
    COMMENT "Checking what ${name} includes"
    VERBATIM)
  add_custom_target(layer_${name} ALL DEPENDS includes_checked)
  set_target_properties(layer_${name} PROPERTIES ALLOWED "${allowed}")
endfunction()

# sbx_module(NAME [COLD] [USES NAME...] [EXCEPT REGEX]): a layer, and the library sbx_NAME of all its files but
# main.cpp. COLD marks code that nobody waits for, which compiles a quarter faster with less optimisation.
function(sbx_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module COLD EXCEPT USES)
  sbx_layer(${name} USES ${module_USES})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX "(^|/)main\\.cpp$")
  if(module_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${module_EXCEPT})
  endif()
  add_library(sbx_${name} STATIC ${sources})
  if(module_COLD)
    target_compile_options(sbx_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  set_target_properties(sbx_${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${name}_${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  add_dependencies(sbx_${name} layer_${name})
  target_include_directories(sbx_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  list(TRANSFORM module_USES PREPEND sbx_)
  target_link_libraries(sbx_${name} PUBLIC ${module_USES})
endfunction()

# sbx_program(NAME FOLDER SOURCE LIBRARY...): a program that is installed in that folder of the prefix. It has no
# interpreter, unless it is built for the sanitizers, which need one.
function(sbx_program name folder source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(${name} PRIVATE -static-pie)
  endif()
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder} UNITY_BUILD OFF)
  install(TARGETS ${name} DESTINATION ${folder})
endfunction()

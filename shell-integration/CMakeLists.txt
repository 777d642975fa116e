set(built ${PROJECT_BINARY_DIR}/${SBX_HELPER_DIR})

# The modules link no library, so they may use nothing that needs the C++ runtime, or that only glibc has.
function(sbx_runs_in_shells target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -O2 -fno-exceptions -fno-rtti -fvisibility=hidden -fno-sanitize=all
                                           -U_GLIBCXX_ASSERTIONS -U_FORTIFY_SOURCE)
endfunction()

sbx_layer(in_place USES protocol shim)
add_library(sbx_in_place STATIC in_place.cpp scrub.cpp)
sbx_runs_in_shells(sbx_in_place)

foreach(shell bash zsh)
  add_library(sbx_${shell} MODULE ${shell}_module.cpp)
  sbx_runs_in_shells(sbx_${shell})
  target_link_libraries(sbx_${shell} PRIVATE sbx_in_place)
  target_link_options(sbx_${shell} PRIVATE -nostdlib -fno-sanitize=all)
  set_target_properties(sbx_${shell} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${built})
  install(TARGETS sbx_${shell} DESTINATION ${SBX_HELPER_DIR})
  configure_file(hook.${shell} ${built}/hook.${shell} COPYONLY)
  install(FILES hook.${shell} DESTINATION ${SBX_HELPER_DIR})
endforeach()

add_library(sbx_sockets MODULE shared_sockets.cpp)
sbx_runs_in_shells(sbx_sockets)
target_link_options(sbx_sockets PRIVATE -nostdlib -fno-sanitize=all)
set_target_properties(sbx_sockets PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${built})
install(TARGETS sbx_sockets DESTINATION ${SBX_HELPER_DIR})
foreach(name ss lsof fuser)
  configure_file(shared_sockets.sh ${built}/wrappers/${name}/${name} COPYONLY)
endforeach()

# zsh adds the ending itself, and conda-forge's build of 5.9 adds this one.
file(CREATE_LINK sbx_zsh.so ${built}/sbx_zsh.bundle SYMBOLIC)
install(FILES ${built}/sbx_zsh.bundle DESTINATION ${SBX_HELPER_DIR})

configure_file(launch/bash-env.bash ${built}/launch/bash-env COPYONLY)
configure_file(launch/zshenv.zsh ${built}/launch/.zshenv COPYONLY)
# Each wrapper has a folder to itself, so that only the shells which a machine has appear on PATH.
foreach(name bash zsh dash fish sh shell)
  file(MAKE_DIRECTORY ${built}/launch/${name})
  file(CREATE_LINK ../../../../bin/sbx-shell ${built}/launch/${name}/${name} SYMBOLIC)
endforeach()
install(DIRECTORY ${built}/launch DESTINATION ${SBX_HELPER_DIR})

find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

# The real git does the work.
sbx_module(git COLD USES protocol shim)
target_link_libraries(sbx_git PUBLIC Threads::Threads PRIVATE nlohmann_json::nlohmann_json)
sbx_program(sbx-git-broker ${SBX_HELPER_DIR} main.cpp sbx_git)
sbx_program(sbx-git-client ${SBX_HELPER_DIR} client/main.cpp sbx_git)

# The names under which git runs the client. See profile/git_variables.cpp for the folder "git:".
set(helpers ${PROJECT_BINARY_DIR}/${SBX_HELPER_DIR})
file(MAKE_DIRECTORY ${helpers}/git ${helpers}/git:)
foreach(name git-remote-http git-remote-https sbx-ssh sbx-ssh-keygen sbx-gpg sbx-lfs)
  file(CREATE_LINK ../sbx-git-client ${helpers}/git/${name} SYMBOLIC)
endforeach()
file(WRITE ${helpers}/git:/README "Inside a sandbox, the path in GIT_EXEC_PATH leads through this folder.\n")
install(DIRECTORY ${helpers}/git ${helpers}/git: DESTINATION ${SBX_HELPER_DIR})

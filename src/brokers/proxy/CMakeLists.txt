find_package(Boost 1.74 REQUIRED)
set(OPENSSL_USE_STATIC_LIBS ${SBX_STATIC_PROXY})
find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)

sbx_module(proxy USES protocol shim)
target_link_libraries(sbx_proxy PUBLIC Boost::headers OpenSSL::SSL Threads::Threads ${SECCOMP_ARCHIVE})
# Asio 1.18 looks for Clang's coroutines under their old, experimental names.
target_compile_definitions(sbx_proxy PUBLIC BOOST_ASIO_HAS_CO_AWAIT BOOST_ASIO_HAS_STD_COROUTINE)
# It also uses std::exchange without including its header.
target_compile_options(sbx_proxy PRIVATE "SHELL:-include utility")
# GCC takes the frame of a coroutine for a type that other files could see.
target_compile_options(sbx_proxy PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# Dynamic, unlike the other programs, so that it resolves names as the rest of the system does.
add_executable(sbx-proxy main.cpp)
target_link_libraries(sbx-proxy PRIVATE sbx_proxy)
set_target_properties(sbx-proxy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SBX_HELPER_DIR})
if(SBX_STATIC_PROXY)
  target_compile_definitions(sbx-proxy PRIVATE SBX_STATIC_PROXY)
  target_link_options(sbx-proxy PRIVATE -static-pie)
endif()
install(TARGETS sbx-proxy DESTINATION ${SBX_HELPER_DIR})

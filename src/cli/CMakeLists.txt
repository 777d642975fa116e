set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS program_options)
sbx_module(cli USES sbx_migrate sbx_policy Boost::program_options)

find_package(nlohmann_json REQUIRED)
target_link_libraries(sbx_cli PUBLIC sbx_launch PRIVATE nlohmann_json::nlohmann_json)

sbx_static_program(sbx main.cpp sbx_cli)
sbx_order_code(sbx)

cmake_minimum_required(VERSION 3.15...4.0)
project(tensorio_checks C)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)
add_subdirectory(../../csrc core)
target_compile_options(tensorio PRIVATE -Wconversion)

add_executable(checks main.c support.c conversion.c hostile.c pillars.c)
target_link_libraries(checks tensorio::tensorio)

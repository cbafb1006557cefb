cmake_minimum_required(VERSION 3.15...4.0)
project(tensorio_checks C)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)
add_subdirectory(../../csrc core)
target_compile_options(tensorio PRIVATE -Wconversion)

add_executable(checks main.c support.c conversion.c hostile.c pillars.c)
target_link_libraries(checks tensorio::tensorio)
if(FUZZER)
  target_compile_definitions(checks PRIVATE FUZZER)
  target_link_options(checks PRIVATE -fsanitize=fuzzer)
endif()

add_executable(rounding rounding.c)
target_link_libraries(rounding tensorio::tensorio)
target_compile_options(rounding PRIVATE -ffp-contract=off -fno-trapping-math -fno-math-errno)

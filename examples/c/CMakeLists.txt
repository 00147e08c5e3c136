cmake_minimum_required(VERSION 3.25)
project(Digits LANGUAGES C)

find_package(Sampan REQUIRED)
add_executable(digits digits.c)
target_link_libraries(digits PRIVATE Sampan::paddle_inference_c)

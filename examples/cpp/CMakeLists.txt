cmake_minimum_required(VERSION 3.25)
project(Digits LANGUAGES CXX)

find_package(Sampan REQUIRED)
add_executable(digits digits.cc)
target_link_libraries(digits PRIVATE Sampan::sampan)

cmake_minimum_required(VERSION 3.16)
project(own_pass LANGUAGES CXX)

find_package(npuc REQUIRED)
add_executable(own_pass main.cc)
target_link_libraries(own_pass PRIVATE npuc::npuc)

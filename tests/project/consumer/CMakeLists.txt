# A user's project: it knows only the installed package, and builds the examples with it.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(outboard 0.1 REQUIRED)

enable_testing()
add_subdirectory(../../../examples examples)

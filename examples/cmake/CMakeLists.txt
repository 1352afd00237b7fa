cmake_minimum_required(VERSION 3.16)
project(outline C)

set(MODEL "" CACHE FILEPATH "A model file that stumpc reads; by default face-frontal")
set(SOURCE face-frontal)
if(MODEL)
    set(SOURCE "${MODEL}")
endif()
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

# To build with no Python, commit detector.c and detector.h and drop this step.
find_program(STUMPC stumpc REQUIRED)
add_custom_command(
    OUTPUT detector.c detector.h
    COMMAND "${STUMPC}" export "${SOURCE}" -o . --name detector
    DEPENDS ${MODEL}
    VERBATIM)

add_executable(outline outline.c detector.c)
target_include_directories(outline PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
if(UNIX)
    target_link_libraries(outline PRIVATE m)
endif()

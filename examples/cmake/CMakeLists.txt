# A tool of one's own, with the truepow pass. After `make plugin`:
#   cmake -S examples/cmake -B build -DMLIR_DIR=/usr/lib/llvm-22/lib/cmake/mlir && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(host-opt C CXX)

set(TRUEPOW_ROOT "${CMAKE_CURRENT_SOURCE_DIR}/../.." CACHE PATH "A checkout of truepow")
find_library(TRUEPOW_LIBRARY truepow_plugin PATHS "${TRUEPOW_ROOT}/target/release" REQUIRED)
find_package(MLIR REQUIRED CONFIG)

add_executable(host-opt host-opt.cpp)
target_compile_features(host-opt PRIVATE cxx_std_17)
target_include_directories(host-opt SYSTEM PRIVATE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS} "${TRUEPOW_ROOT}/plugin/include")
# The shared MLIR, so that the host and the pass have one registry.
target_link_libraries(host-opt PRIVATE MLIR LLVM ${TRUEPOW_LIBRARY})

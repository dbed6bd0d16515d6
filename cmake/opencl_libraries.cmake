# Products and transforms on OpenCL use these libraries if their headers are there.

find_path(CLBLAST_INCLUDE_DIR clblast_c.h)
if(CLBLAST_INCLUDE_DIR)
  set_source_files_properties(src/device/opencl/clblast.cpp PROPERTIES
    COMPILE_DEFINITIONS OUTBOARD_HAS_CLBLAST COMPILE_OPTIONS -idirafter${CLBLAST_INCLUDE_DIR})
else()
  message(STATUS "Building without CLBlast, whose header is in the package libclblast-dev")
endif()

find_path(VKFFT_INCLUDE_DIR vkFFT.h PATH_SUFFIXES vkFFT)
if(VKFFT_INCLUDE_DIR)
  set_source_files_properties(src/device/opencl/library.cpp PROPERTIES
    COMPILE_DEFINITIONS OUTBOARD_HAS_VKFFT)
  # Its 30,000 lines only print kernels, which is not worth optimising or instrumenting.
  set_source_files_properties(src/device/opencl/vkfft.cpp PROPERTIES
    COMPILE_OPTIONS "-idirafter${VKFFT_INCLUDE_DIR};-O0;-fno-sanitize=all")
else()
  message(STATUS "Building without VkFFT, whose header is in the package libvkfft-dev")
  list(FILTER sources EXCLUDE REGEX "/src/device/opencl/vkfft.cpp$")
endif()

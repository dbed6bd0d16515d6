# Most of the cost of a source is in the headers and templates that it shares with its neighbours,
# so the sources of a folder are compiled in batches, which is over three times as quick.

set(OUTBOARD_BATCH_SIZE 20 CACHE STRING "About how many sources are compiled as one")

# outboard_batch(VARIABLE) replaces a list of sources by files that include them. A source that has
# settings of its own stays alone. CMake's unity builds write absolute paths, which would keep
# checkouts from sharing ccache's results.
function(outboard_batch variable)
  if(OUTBOARD_BATCH_SIZE LESS 2)
    return()
  endif()
  # The compiler follows `..` from where a link leads.
  file(REAL_PATH ${PROJECT_BINARY_DIR} binary)
  file(REAL_PATH ${PROJECT_SOURCE_DIR} root)
  set(result "")
  set(folders "")
  foreach(source IN LISTS ${variable})
    cmake_path(ABSOLUTE_PATH source)
    set(settings "")
    foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
      get_property(setting SOURCE ${source} PROPERTY ${property})
      string(APPEND settings "${setting}")
    endforeach()
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    get_property(is_generated SOURCE ${source} PROPERTY GENERATED)
    if(settings OR is_generated)
      list(APPEND result ${source})
    else()
      cmake_path(GET path PARENT_PATH folder)
      # A directive would reach the sources that follow.
      file(STRINGS ${source} directives REGEX "^using (namespace|enum) ")
      list(TRANSFORM directives REPLACE "^using [a-z]+ " "")
      list(REMOVE_DUPLICATES directives)
      list(SORT directives)
      string(REGEX REPLACE "[^A-Za-z0-9]+" "_" folder "${folder};${directives};")
      list(APPEND folders ${folder})
      list(APPEND in_${folder} ${path})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES folders)

  foreach(folder IN LISTS folders)
    list(LENGTH in_${folder} length)
    if(length EQUAL 1)
      list(APPEND result ${PROJECT_SOURCE_DIR}/${in_${folder}})
      continue()
    endif()
    math(EXPR count "(${length} + ${OUTBOARD_BATCH_SIZE} - 1) / ${OUTBOARD_BATCH_SIZE}")
    set(batches "")
    foreach(path IN LISTS in_${folder})
      # By its name, so that a new source seldom moves the others.
      string(MD5 hash ${path})
      string(SUBSTRING ${hash} 0 6 hash)
      math(EXPR number "0x${hash} % ${count} + 1")
      list(APPEND batches ${folder}${number})
      file(RELATIVE_PATH path ${binary}/batches ${root}/${path})
      string(APPEND text_${folder}${number} "#include \"${path}\"\n")
    endforeach()
    list(REMOVE_DUPLICATES batches)
    foreach(batch IN LISTS batches)
      file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/batches/${batch}.cpp CONTENT "${text_${batch}}")
      list(APPEND result ${PROJECT_BINARY_DIR}/batches/${batch}.cpp)
    endforeach()
  endforeach()
  set(${variable} ${result} PARENT_SCOPE)
endfunction()

# GCC takes an included source for a header. Its false alarms about std::optional come and go with
# what it inlines from a neighbour.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage;-Wno-maybe-uninitialized>")

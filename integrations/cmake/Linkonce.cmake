# linkonce_check(TARGET... [TEST] [PLUGINS TARGET_OR_FILE...] [BASELINE FILE] [CONFIG FILE] [OPTIONS FLAG...])
#
# Checks each target, and the shared libraries of the project that it needs, with `linkonce scan --strict`.
# The checks are part of the default build, or with TEST they are CTest tests. See docs/ci.md.

include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "Linkonce.cmake needs CMake 3.20 or later")
endif()
cmake_policy(VERSION 3.20)

# A release archive has the executable one folder above this file.
find_program(LINKONCE_EXECUTABLE linkonce HINTS "${CMAKE_CURRENT_LIST_DIR}/.." REQUIRED)

option(LINKONCE_DESCRIBE_CLASSES "Have the debug information of checked targets describe every class that they use" ON)

function(linkonce_check)
  cmake_parse_arguments(PARSE_ARGV 0 arg "TEST" "BASELINE;CONFIG" "PLUGINS;OPTIONS")
  if(NOT arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "linkonce_check needs a target, and a value after each keyword")
  endif()
  set(files "")
  foreach(keyword BASELINE CONFIG)
    if(arg_${keyword})
      _linkonce_from_top(file "${arg_${keyword}}" "${CMAKE_CURRENT_SOURCE_DIR}")
      string(TOLOWER "--${keyword}" flag)
      list(APPEND arg_OPTIONS "${flag}" "${file}")
      list(APPEND files "${file}")
    endif()
  endforeach()

  # The checks are added once every folder has been read, since a target can gain libraries until then.
  get_property(earlier GLOBAL PROPERTY _linkonce_targets)
  if(NOT earlier)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _linkonce_add_checks)
  endif()
  foreach(name IN LISTS arg_UNPARSED_ARGUMENTS)
    _linkonce_built_target(target "${name}")
    if(NOT target)
      message(FATAL_ERROR "linkonce_check: ${name} is not an executable or a library that this project builds")
    endif()
    set_property(GLOBAL APPEND PROPERTY _linkonce_targets "${target}")
    set_target_properties("${target}" PROPERTIES
      _linkonce_test "${arg_TEST}" _linkonce_options "${arg_OPTIONS}" _linkonce_files "${files}"
      _linkonce_plugins "${arg_PLUGINS}" _linkonce_folder "${CMAKE_CURRENT_SOURCE_DIR}")
  endforeach()
endfunction()

# Sets result to a path as seen from the top folder, where the checks run. The name of that folder stays out of lists,
# which CMake splits wrongly after a lone bracket.
function(_linkonce_from_top result path base)
  get_filename_component(path "${path}" ABSOLUTE BASE_DIR "${base}")
  cmake_path(IS_PREFIX CMAKE_SOURCE_DIR "${path}" inside)
  if(inside)
    file(RELATIVE_PATH path "${CMAKE_SOURCE_DIR}" "${path}")
  endif()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

# Sets result to the target behind a name or alias if the project links or archives it, else to nothing.
function(_linkonce_built_target result name)
  set(${result} "" PARENT_SCOPE)
  if(TARGET "${name}")
    get_target_property(type "${name}" TYPE)
    get_target_property(imported "${name}" IMPORTED)
    if(NOT imported AND type MATCHES "^(EXECUTABLE|(SHARED|MODULE|STATIC)_LIBRARY)$")
      get_target_property(target "${name}" NAME)
      set(${result} "${target}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Sets result to the targets of some types that those in ARGN need, directly or not, and that the project builds.
function(_linkonce_libraries result types)
  set(pending ${ARGN})
  set(seen ${ARGN})
  set(found "")
  while(pending)
    list(POP_FRONT pending user)
    get_property(private TARGET "${user}" PROPERTY LINK_LIBRARIES)
    get_property(public TARGET "${user}" PROPERTY INTERFACE_LINK_LIBRARIES)
    get_property(sources TARGET "${user}" PROPERTY SOURCES)
    string(REGEX MATCHALL "TARGET_OBJECTS:[^>]+" objects "${sources}")
    # A generator expression has no value yet, so any target that it names counts.
    string(REGEX MATCHALL "[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*" names "${private};${public};${objects}")
    foreach(name IN LISTS names)
      if(NOT TARGET "${name}" OR name IN_LIST seen)
        continue()
      endif()
      list(APPEND seen "${name}")
      list(APPEND pending "${name}")
      get_target_property(type "${name}" TYPE)
      get_target_property(imported "${name}" IMPORTED)
      if(NOT imported AND type MATCHES "^(${types})_LIBRARY$")
        get_target_property(library "${name}" NAME)
        list(APPEND found "${library}")
      endif()
    endforeach()
  endwhile()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# By default a compiler describes a class only in the file that has its constructor or its first virtual function, so
# nothing shows how the other files see it. Without -g, these flags do nothing. Clang records its flags
# only on request, and the scan reads them to tell what was asked for.
function(_linkonce_describe_classes)
  _linkonce_libraries(libraries "SHARED|STATIC|OBJECT" ${ARGN})
  foreach(name IN LISTS ARGN libraries)
    get_target_property(target "${name}" NAME)
    get_target_property(imported "${name}" IMPORTED)
    if(NOT imported)
      target_compile_options("${target}" BEFORE PRIVATE
        "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-femit-class-debug-always>"
        "$<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang,IntelLLVM>:-fstandalone-debug;-grecord-command-line>")
    endif()
  endforeach()
endfunction()

function(_linkonce_add_checks)
  get_property(targets GLOBAL PROPERTY _linkonce_targets)
  list(REMOVE_DUPLICATES targets)
  # The folder's own name is no pattern.
  string(REGEX REPLACE "([][*?])" "[\\1]" escaped "${CMAKE_SOURCE_DIR}")
  file(GLOB settings RELATIVE "${CMAKE_SOURCE_DIR}" CONFIGURE_DEPENDS "${escaped}/.linkonce.y*ml")
  set(checked ${targets})
  foreach(target IN LISTS targets)
    foreach(part test options files plugins folder)
      get_property(${part} TARGET "${target}" PROPERTY _linkonce_${part})
    endforeach()
    list(APPEND files ${settings})

    set(loaders "${target}")
    set(plugin_flags "")
    set(plugin_files "")
    foreach(plugin IN LISTS plugins)
      if(TARGET "${plugin}")
        list(APPEND loaders "${plugin}")
        set(plugin "$<TARGET_FILE:${plugin}>")
      else()
        _linkonce_from_top(plugin "${plugin}" "${folder}")
      endif()
      list(APPEND plugin_flags --plugin "${plugin}")
      list(APPEND plugin_files "${plugin}")
    endforeach()

    if(LINKONCE_DESCRIBE_CLASSES)
      _linkonce_describe_classes(${loaders})
    endif()
    _linkonce_libraries(libraries SHARED ${loaders})
    _linkonce_add_check("${target}" "${test}" "${options};${plugin_flags}" "${files};${plugin_files};${libraries}")
    # A library's own link is checked once, however many programs load it.
    foreach(library IN LISTS libraries)
      if(NOT library IN_LIST checked)
        list(APPEND checked "${library}")
        _linkonce_add_check("${library}" "${test}" "${options}" "${files}")
      endif()
    endforeach()
  endforeach()
endfunction()

function(_linkonce_add_check target test flags inputs)
  set(scan scan --strict --absolute-paths --source-root . ${flags} "$<TARGET_FILE:${target}>")
  if(test)
    add_test(NAME "linkonce.${target}" COMMAND "${LINKONCE_EXECUTABLE}" ${scan} WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}")
    set_tests_properties("linkonce.${target}" PROPERTIES LABELS linkonce)
    return()
  endif()
  if(CMAKE_BINARY_DIR MATCHES "#")
    _linkonce_add_stand_in("${target}" "${scan}" "${inputs}")
    return()
  endif()
  # After a lone bracket CMake cannot list a stamp, so there every build runs the check.
  string(REGEX REPLACE "\\[[^][]*]" "" unpaired "${CMAKE_BINARY_DIR}")
  if(unpaired MATCHES "[][]")
    add_custom_target("linkonce-${target}" ALL
      COMMAND "${LINKONCE_EXECUTABLE}" ${scan}
      WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
      COMMENT "Checking the link of ${target}"
      VERBATIM)
    return()
  endif()
  # The stamp exists only while the last check has passed, so a failure fails the next build too.
  set(stamp "${CMAKE_BINARY_DIR}/CMakeFiles/linkonce-${target}-$<CONFIG>.passed")
  add_custom_command(OUTPUT "${stamp}"
    COMMAND "${CMAKE_COMMAND}" -E rm -f "${stamp}"
    COMMAND "${LINKONCE_EXECUTABLE}" ${scan}
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS "${target}" "${LINKONCE_EXECUTABLE}" ${inputs}
    WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
    COMMENT "Checking the link of ${target}"
    VERBATIM)
  add_custom_target("linkonce-${target}" ALL DEPENDS "${stamp}")
endfunction()

# CMake refuses every custom target in a folder with "#" in its path. There an empty program stands in for the stamp,
# and the check is a step before its link.
function(_linkonce_add_stand_in target scan inputs)
  set(name "linkonce-${target}")
  set(source "${CMAKE_BINARY_DIR}/CMakeFiles/linkonce-empty.c")
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT "C" IN_LIST languages)
    string(APPEND source "pp")
  endif()
  file(CONFIGURE OUTPUT "${source}" CONTENT "int main(void) { return 0; }\n")
  add_executable("${name}" "${source}")
  set_target_properties("${name}" PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/CMakeFiles")
  foreach(input IN LISTS inputs ITEMS "${target}" "${LINKONCE_EXECUTABLE}")
    if(TARGET "${input}")
      set(input "$<TARGET_FILE:${input}>")
    elseif(NOT input MATCHES "^\\$<")
      get_filename_component(input "${input}" ABSOLUTE BASE_DIR "${CMAKE_SOURCE_DIR}")
    endif()
    set_property(TARGET "${name}" APPEND PROPERTY LINK_DEPENDS "${input}")
  endforeach()
  add_custom_command(TARGET "${name}" PRE_LINK
    COMMAND "${CMAKE_COMMAND}" -E echo "Checking the link of ${target}"
    COMMAND "${LINKONCE_EXECUTABLE}" ${scan}
    WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
    VERBATIM)
endfunction()

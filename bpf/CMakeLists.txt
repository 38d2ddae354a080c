find_program(BPF_CLANG NAMES clang-19 clang REQUIRED)
find_program(BPFTOOL bpftool HINTS /usr/sbin REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  set(arch x86)
else()
  set(arch arm64)
endif()
set(BPF_FLAGS -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter -Werror
              -D__TARGET_ARCH_${arch} -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
    CACHE INTERNAL "")
# For clang-tidy, since a custom command is not in the compilation database.
list(JOIN BPF_FLAGS "\n" lines)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/compile_flags.txt "${lines}\n")

# A library whose users can include NAME.skel.h for each NAME.bpf.c in ARGN.
function(bpf_skeletons library)
  file(GLOB includes CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bpf/*.h)
  foreach(source ${ARGN})
    cmake_path(GET source STEM name)
    # `gen object` drops DWARF and keeps BTF.
    add_custom_command(
      OUTPUT ${name}.skel.h
      COMMAND ${BPF_CLANG} ${BPF_FLAGS} -fdebug-prefix-map=${PROJECT_SOURCE_DIR}/=
              -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.o
      COMMAND ${BPFTOOL} gen object ${name}.bpf.o ${name}.o
      COMMAND ${BPFTOOL} gen skeleton ${name}.bpf.o name ${name}_bpf > ${name}.skel.h
      DEPENDS ${source} ${includes})
    list(APPEND headers ${name}.skel.h)
  endforeach()
  add_custom_target(${library}_headers DEPENDS ${headers})
  add_library(${library} INTERFACE)
  add_dependencies(${library} ${library}_headers)
  target_include_directories(${library} SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

bpf_skeletons(bpf_skeleton cpuwarden.bpf.c writers.bpf.c)

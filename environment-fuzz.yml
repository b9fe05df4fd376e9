# clang and libFuzzer. `make fuzz` installs them into .deps/fuzz.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang 21.*
  - compiler-rt 21.*
  - llvm-tools 21.*

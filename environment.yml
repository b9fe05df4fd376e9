# What tidemark needs to build and run. `make` installs it into .deps/build.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler >=1.7,<3
  - meson >=1.4,<2
  - ninja >=1.11,<2
  - pkg-config >=0.29,<1
  - patchelf >=0.17,<1
  - glib >=2.80,<3
  - libadbc-driver-manager >=1.4,<2
  - libduckdb 1.5.1.*
  - libfyaml >=0.9,<1
  - jansson >=2.14,<3
  - libpq >=17,<19
  - libcurl >=8.5,<9
  - openssl >=3,<4
  - libmicrohttpd >=0.9.75,<2
  - tzdata >=2024a
  - ca-certificates >=2024
  - zlib >=1.2,<2
  # glib's pkg-config files name this
  - expat >=2.5,<3

# A real Trino server, of 750 MB. `make test-slow` installs it into .deps/trino.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - trino-server 434.*
  - openjdk 17.*

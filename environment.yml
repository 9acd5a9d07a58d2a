# What pip cannot install well. setup.sh adds the rest, from setup.cfg.
name: transmodal
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - dlib=20
  - pip

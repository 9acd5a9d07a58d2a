# What pip cannot install well. setup.sh adds the rest, from setup.cfg.
name: transmodal
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - fairseq=0.12.3
  - pytorch=2.10
  - torchaudio=2.10
  - dlib=20
  - pip

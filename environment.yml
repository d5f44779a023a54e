# conda-forge's CPU build of torch is half the size of pip's, which brings CUDA.
name: twin
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu
  - pip
  - pip:
      - -e .[dev]

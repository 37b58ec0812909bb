# From a checkout: micromamba create -f environment.yml (or conda env create -f environment.yml).
# The dependencies are those of pyproject.toml, at the versions of requirements.lock.
name: tagscan
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .

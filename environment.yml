# micromamba create -f environment.yml && micromamba run -n reorderlab snakemake -c2
name: reorderlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  # Snakemake needs this, and pip must not replace a package that conda owns.
  - packaging<26
  # The dependencies are in pyproject.toml. Snakemake is among them, as conda-forge lacks it.
  - pip:
      - --editable .[slurm]

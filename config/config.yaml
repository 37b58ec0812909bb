# The study that `snakemake --cores N` runs: a file in studies/, without .yaml.
study: paper
# Settings to change in whichever study is run, such as {seed: 2}.
overrides: {}

# Snakemake applies this to every run, on a cluster too.
scheduler: greedy
# Each output's build record decides whether it is out of date. Snakemake's other triggers would
# regenerate all events after a mere checkout.
rerun-triggers: mtime
rerun-incomplete: true

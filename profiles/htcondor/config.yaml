# snakemake --profile profiles/htcondor, after pip install '.[htcondor]' in tagscan's checkout.
# docs/running.md explains these, and what a site may need.
executor: htcondor
htcondor-jobdir: .snakemake/htcondor
htcondor-held-timeout: 0  # A job over its memory or time fails at once, and is retried.
jobs: 500
retries: 2  # Memory and run time grow with each attempt.
latency-wait: 60
local-cores: 2

# Most steps take under a minute, so several run in turn within one cluster job of one core.
cores: 1
groups:
  generate_shard: generate
  generate_pool: generate
  reconstruct_jets: "{study}_{point}"
  train_tagger: "{study}_{point}"
  score_tagger: "{study}_{point}"
  evaluate_point: "{study}_{point}"
group-components:
  generate: 10

# For a GPU in each job that trains a transformer, and at most this many at a time:
# resources:
#   gpu: 4

default-resources:
  getenv: "'True'"  # Jobs get the environment of the shell that submits them.
  # If your pool needs an accounting group:
  # classad_AccountingGroup: "'group_u_MINE.users'"

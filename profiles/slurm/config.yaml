# snakemake --profile profiles/slurm. docs/running.md explains these, and what a site may need.
executor: slurm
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

# If your cluster has no default account or partition:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

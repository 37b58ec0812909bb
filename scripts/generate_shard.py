from tagscan.flow.job import running
from tagscan.generate.settings import ShardOrder

with running(snakemake, ShardOrder) as job:
    from tagscan.generate.shards import generate_shard

    generate_shard(job.order, job.output["shard"])

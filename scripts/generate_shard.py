from tagscan.flow.job import running
from tagscan.flow.samples import ShardParams

with running(snakemake, ShardParams) as job:
    from tagscan.generate.shards import generate_shard

    generate_shard(**dict(job.params), path=job.output["events"], history=job.output.get("history"))

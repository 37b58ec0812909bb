from tagscan.flow.job import running
from tagscan.flow.samples import ShardParams
from tagscan.generate.workers import using_cores

with running(snakemake, ShardParams) as job, using_cores(snakemake.threads):
    from tagscan.generate.shards import generate_shard

    generate_shard(**dict(job.params), path=job.output["events"], history=job.output.get("history"))

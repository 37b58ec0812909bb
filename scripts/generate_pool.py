from tagscan.flow.job import running
from tagscan.generate.settings import PoolOrder

with running(snakemake, PoolOrder) as job:
    from tagscan.generate.pool import generate_pool

    generate_pool(job.order, job.output["pool"])

from tagscan.flow.job import running
from tagscan.pipeline import ReconstructParams

with running(snakemake, ReconstructParams) as job:
    job.params.run(**job.input, path=job.output["candidates"])

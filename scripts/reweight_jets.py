from tagscan.flow.job import running
from tagscan.modelling.settings import Modelling

with running(snakemake, Modelling) as job:
    from tagscan.modelling.candidates import write_reweighted

    write_reweighted(job.params, job.output["candidates"], **job.input)

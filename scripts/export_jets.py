from tagscan.export.settings import JetsParams
from tagscan.flow.job import running

with running(snakemake, JetsParams) as job:
    from tagscan.export.jets import export_jets

    export_jets(job.params, job.output["jets"], **job.input)

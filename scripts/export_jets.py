from pathlib import Path

from tagscan.export.settings import JetsOrder
from tagscan.flow.job import running, use_kernels

with running(snakemake, JetsOrder) as job:
    use_kernels(Path(snakemake.input.kernels).parent)
    from tagscan.export.jets import export_jets

    export_jets(job.order, job.output["jets"], **job.input)

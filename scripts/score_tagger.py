from tagscan.evaluate.settings import ScoreParams
from tagscan.flow.job import running

with running(snakemake, ScoreParams) as job:
    from tagscan.evaluate.scoring import write_scores

    write_scores(job.params.test, job.output["scores"], **job.input, by_class=job.params.by_class)

from tagscan.flow.job import running
from tagscan.score.settings import ScoreOrder

with running(snakemake, ScoreOrder) as job:
    from tagscan.score.scores import write_scores

    write_scores(job.order, job.output["scores"], **job.input)

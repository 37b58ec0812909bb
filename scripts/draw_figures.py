from tagscan.flow.job import running
from tagscan.report.settings import ReportParams

with running(snakemake, ReportParams) as job:
    from tagscan.report.figures.gallery import draw_figures
    from tagscan.report.findings import Findings

    findings = Findings.load(job.params, job.input["evaluations"])
    files = {name: job.input[name] for name in ("candidates", "models", "scores")}
    draw_figures(findings, job.output["figures"], **files, cores=snakemake.threads)

from tagscan.flow.job import running
from tagscan.report.settings import ReportParams

with running(snakemake, ReportParams) as job:
    from tagscan.report.figures.gallery import draw_figures
    from tagscan.report.figures.stored import stored_figures
    from tagscan.report.findings import Findings

    findings = Findings.load(job.params, job.input["evaluations"])
    files = {name: job.input[name] for name in ("candidates", "models", "scores")}
    stored = stored_figures(findings, **files)
    draw_figures(findings, job.output["figures"], stored, cores=snakemake.threads)

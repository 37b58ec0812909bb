from tagscan.flow.job import running
from tagscan.report.settings import ReportParams

with running(snakemake, ReportParams) as job:
    from tagscan.report.findings import Findings
    from tagscan.report.summary import write_summary

    findings = Findings.load(job.params, job.input["evaluations"])
    write_summary(findings, **job.output)

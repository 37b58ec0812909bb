from tagscan.flow.job import running
from tagscan.report.settings import ReportOrder

with running(snakemake, ReportOrder) as job:
    from tagscan.report.findings import Findings
    from tagscan.report.summary import write_summary

    findings = Findings.load(job.order, job.input["evaluations"])
    write_summary(findings, **job.output)

from tagscan.flow.job import running
from tagscan.report.settings import ReportOrder

with running(snakemake, ReportOrder) as job:
    from tagscan.report.findings import Findings
    from tagscan.report.hepdata import write_submission

    findings = Findings.load(job.order, job.input["evaluations"])
    write_submission(findings, job.output["submission"])

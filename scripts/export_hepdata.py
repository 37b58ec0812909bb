from tagscan.flow.job import running
from tagscan.report.settings import ReportParams

with running(snakemake, ReportParams) as job:
    from tagscan.report.findings import Findings
    from tagscan.report.hepdata import write_submission

    findings = Findings.load(job.params, job.input["evaluations"])
    write_submission(findings, job.output["submission"])

from tagscan.flow.job import running
from tagscan.report.settings import ReportParams

with running(snakemake, ReportParams) as job:
    from tagscan.report.corrections import write_corrections
    from tagscan.report.findings import Findings

    findings = Findings.load(job.params, job.input["evaluations"])
    write_corrections(findings, job.output["corrections"])

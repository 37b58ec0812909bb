from tagscan.flow.job import running
from tagscan.report.settings import ReportOrder

with running(snakemake, ReportOrder) as job:
    from tagscan.report.corrections import write_corrections
    from tagscan.report.findings import Findings

    findings = Findings.load(job.order, job.input["evaluations"])
    write_corrections(findings, job.output["corrections"])

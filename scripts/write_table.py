from tagscan.flow.job import running
from tagscan.report.settings import ReportOrder

with running(snakemake, ReportOrder) as job:
    from tagscan.report.findings import Findings
    from tagscan.report.table_files import write_table

    findings = Findings.load(job.order, job.input["evaluations"])
    write_table(findings, job.order.table, **job.output)

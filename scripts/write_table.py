from tagscan.flow.job import running
from tagscan.report.settings import ReportParams

with running(snakemake, ReportParams) as job:
    from tagscan.report.findings import Findings
    from tagscan.report.table_files import write_table

    findings = Findings.load(job.params, job.input["evaluations"])
    write_table(findings, job.params.table, **job.output)
